"""Running stages on a back end."""
