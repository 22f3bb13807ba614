"""What the commands do beside a run: convert, doctor, clean and the dry run."""
