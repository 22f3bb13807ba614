"""Where Python's test runners, linters and type checkers keep their settings, and doctests."""

import re

from ralph.ecosystems.grafting import graft_examples, graft_toml

FILES = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py", ".coveragerc"),
    *("ruff.toml", ".ruff.toml", ".flake8", "pylintrc", ".pylintrc", ".isort.cfg", ".pre-commit-config.yaml"),
    *("mypy.ini", ".mypy.ini", "pyrightconfig.json", "ty.toml", "pyrefly.toml", "sitecustomize.py"),
)
_TOOLS = (
    *("pytest", "coverage", "tox", "poe", "taskipy", "ruff", "flake8", "pycodestyle", "pylint", "bandit"),
    *("black", "isort", "importlinter", "mypy", "pyright", "basedpyright", "ty", "pyrefly"),
)
_SECTION_OF_A_TOOL = re.compile(rf"\[(tool:)?({'|'.join(_TOOLS)})\b")
_DOCTEST = re.compile(r"""(?m)^[ \t]*>>> .*\n(?:[ \t]*(?!"{3}|'{3})\S.*\n)*""")


def in_source(other: str, text: str) -> str:
    return graft_examples(other, text, _DOCTEST)


def in_pyproject(other: str, text: str) -> str:
    return graft_toml(other, text, [("tool", name) for name in _TOOLS])


def in_setup_cfg(other: str, text: str) -> str:
    theirs, ours = (re.split(r"(?m)^(?=\[)", source) for source in (other, text))
    wanted = list(filter(_SECTION_OF_A_TOOL.match, theirs))
    if wanted == list(filter(_SECTION_OF_A_TOOL.match, ours)):
        return text
    return "\n".join([*(section for section in ours if not _SECTION_OF_A_TOOL.match(section)), *wanted])
