"""Event likelihoods, the two methods, the sampler and diagnostics: no files, no MPI."""
