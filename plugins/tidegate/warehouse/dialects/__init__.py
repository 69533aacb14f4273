"""Turns SQL in DuckDB's dialect into another engine's. sqlglot does the syntax, and these keep the meaning."""
