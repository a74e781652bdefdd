"""What users touch: the connection and the command line."""
