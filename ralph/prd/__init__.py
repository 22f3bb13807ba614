"""The one Story model, the dialects it is read from and written to, and the graph."""
