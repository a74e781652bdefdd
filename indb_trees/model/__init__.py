"""A trained model: its header and nodes, how it is stored, and how its trees combine."""
