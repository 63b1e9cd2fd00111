"""What `mrcore sort` does, on the engine."""
