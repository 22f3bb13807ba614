"""What Ralph knows about each language."""
