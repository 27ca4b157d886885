"""The job, its stages and studies."""
