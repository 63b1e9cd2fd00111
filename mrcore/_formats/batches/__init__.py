"""Arrow streams and NumPy arrays, as rows going in and as columns coming out."""
