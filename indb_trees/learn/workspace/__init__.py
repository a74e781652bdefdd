"""The binned rows in the database, and every statement that is sent while trees grow."""
