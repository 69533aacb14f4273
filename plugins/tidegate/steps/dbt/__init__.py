"""Builds a dbt project aside. No file of the project is edited: the parsed manifest is."""
