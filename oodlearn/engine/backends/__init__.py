"""Where a schedule runs: here, in joblib's workers or on a Dask cluster."""
