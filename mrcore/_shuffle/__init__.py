"""The shuffle as Python programs call it."""
