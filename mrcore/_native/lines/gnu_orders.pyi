"""Only other extensions call this module: see collation.pxd."""
