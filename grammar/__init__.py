"""The grammar of `.shp` files, as package data."""
