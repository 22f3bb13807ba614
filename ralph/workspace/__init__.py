"""Where the work happens: git, worktrees, processes, checks and guards."""
