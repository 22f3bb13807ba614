"""`ralph pr`: the only place where Ralph pushes."""
