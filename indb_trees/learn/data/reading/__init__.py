"""Reading and checking the user's rows, dense or key-value."""
