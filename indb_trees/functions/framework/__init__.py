"""Declaring a function, checking a call against it, and running it."""
