"""The table functions: each is declared once in the catalogue, and calls are checked against that."""
