"""The Textual dashboard. It only reads, and sends requests: closing it never touches a run."""
