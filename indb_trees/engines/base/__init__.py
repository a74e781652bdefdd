"""The interfaces that every engine implements: writing SQL, and running it."""
