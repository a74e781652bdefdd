"""The four trainers, each a short loop around the one grower."""
