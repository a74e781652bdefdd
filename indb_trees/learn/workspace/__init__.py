"""The rows of a batch of trees in the database, and every statement that is sent while they grow."""
