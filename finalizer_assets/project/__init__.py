"""Reads `sql/` into frozen objects and a graph. No Dagster, and no warehouse."""
