"""One agent call: its prompt, its worktree, and what of its work may be committed."""
