"""What Ralph keeps on disk: projects, settings, the journal and the status."""
