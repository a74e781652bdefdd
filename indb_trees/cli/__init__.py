"""The command line and its shell."""
