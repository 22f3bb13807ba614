"""Seeing what a setup command leaves running, in the moment before that is ended with it."""

from ralph.process.shell import Shell
from ralph.text import one_line

_DONE = "ralph-setup-is-done"
_WAIT = ["sleep", "86399"]


class LeftoverWatch:
    """The wall ends all that is inside it together with the command, so the command is made to linger."""

    def __init__(self, command: str, shell: Shell) -> None:
        self.argv = ["sh", "-c", f'sh -c "$1" || exit; echo; echo {_DONE}; exec {" ".join(_WAIT)}', "sh", command]
        self.has_looked = False
        self.found: list[str] = []
        self._shell = shell

    def takes(self, line: bytes) -> bool:
        """Whether this line of output is its own."""
        if line.strip() != _DONE.encode():
            return False
        others = (words for words in self._shell.processes() if words != _WAIT and _DONE not in " ".join(words))
        self.found = [one_line(" ".join(words), 80) for words in others]
        self.has_looked = True
        return True
