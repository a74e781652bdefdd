"""Running scripts that hold calls. Every client goes through here."""
