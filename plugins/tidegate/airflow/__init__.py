"""Operators, task groups and DAG factories."""
