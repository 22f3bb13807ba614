"""What the programs that Ralph starts inherit from it."""

import os

# Set when Ralph is started from a hook or an alias; they would aim git at the user's index.
_OF_GIT = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"),
)
# Set when it is started from inside Claude Code. They tie a process to that session, and some versions refuse them.
_OF_CLAUDE = (
    *("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID"),
    *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_CHILD_NOTES_DIR"),
)
_WITH_SECRETS = ("RALPH_NOTIFY", "RALPH_NOTIFY_HOOKS")
_DROPPED = frozenset((*_OF_GIT, *_OF_CLAUDE, *_WITH_SECRETS))


def clean_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in _DROPPED}
