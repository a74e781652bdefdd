"""The table functions. Each is declared beside its runner, and the catalogue lists them all."""
