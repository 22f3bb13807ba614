"""The repository, the story branch and Ralph's worktrees."""
