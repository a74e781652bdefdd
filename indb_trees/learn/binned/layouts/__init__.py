"""How a row holds its bins, and the SQL that counts them. Nothing here runs a statement."""
