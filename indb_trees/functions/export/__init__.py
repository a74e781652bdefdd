"""The functions that give a model another form."""
