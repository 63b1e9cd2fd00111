"""Seeded fuzzers for the parsers. Each module has `try_seed(seed, folder)`, which raises if it finds a fault."""
