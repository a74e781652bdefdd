"""The node table, and the SQL that scores with it."""
