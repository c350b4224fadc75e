"""Keep a sweep's trials in a folder of Parquet files, and read them back."""

from oodlearn.store.store import Store, StoreError, load

__all__ = ["Store", "StoreError", "load"]
