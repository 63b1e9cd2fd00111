"""Crews of threads and processes, and child commands."""
