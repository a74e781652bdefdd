"""Reading and checking the training rows, sampling them, and choosing their bins."""
