"""Knowing the secrets that agents and checks can see, and keeping them out of commits."""
