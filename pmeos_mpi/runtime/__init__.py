"""The pool, the HDF5 store, signals and SLURM. Knows no physics."""
