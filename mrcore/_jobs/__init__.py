"""Jobs: how they are declared, planned and run."""
