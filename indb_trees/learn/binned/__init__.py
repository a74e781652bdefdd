"""The training rows as bins in a scratch table, with the sums that trainers ask of them."""
