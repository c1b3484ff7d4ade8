"""Commits, Parquet files, the DuckDB connection and its scopes."""
