"""What runs and the finalizer share: the Dagster instance, its event log and its locks."""
