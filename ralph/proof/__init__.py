"""Judging tests by running them: the old tests on the new code, and the new tests on the old."""
