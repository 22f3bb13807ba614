"""The run: what to do next, one attempt at it, and landing the result."""
