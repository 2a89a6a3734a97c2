"""Where work runs: on threads or on a Dask cluster, with forests in memory or on disk."""
