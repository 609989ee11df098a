"""Runs one task or check on a DuckDB connection and returns a result. No Dagster."""
