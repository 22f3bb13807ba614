"""The merge queue, and making a story's commit."""
