"""A model as text, plots and a page of HTML."""
