"""The sections of performance.py. Each yields rows of the report."""
