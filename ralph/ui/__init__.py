"""What a person sees: console, dashboard, tmux, report and notifications."""
