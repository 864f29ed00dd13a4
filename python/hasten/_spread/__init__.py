"""Fits on rows that lie in batches, or on the ranks of an MPI job or a Dask cluster."""
