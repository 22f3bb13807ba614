"""Ralph turns a PRD into a checked git branch."""
