"""The two boosters, and what they share."""
