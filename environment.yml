# MPI and a parallel build of h5py, which PyPI lacks. Install pmeos_mpi into it with `pip install .`
name: pmeos
channels:
  - conda-forge
dependencies:
  - python=3.11
  - h5py=*=mpi_mpich*
  - mpich
  - mpi4py>=4
  - pip
