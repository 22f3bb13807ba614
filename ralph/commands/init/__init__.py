"""`ralph init`."""
