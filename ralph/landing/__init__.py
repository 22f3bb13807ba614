"""The merge queue, making a story's commit, and what git says is done."""
