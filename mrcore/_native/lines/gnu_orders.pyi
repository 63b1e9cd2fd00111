"""Only other extensions call this module: see gnu_orders.pxd."""
