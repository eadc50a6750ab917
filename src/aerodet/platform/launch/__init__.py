"""The ways to execute a compiled pipeline."""
