"""Turns titles into URL slugs."""
