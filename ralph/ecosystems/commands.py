"""What a script's name and its commands say about it, in any language."""

import posixpath
import re
from collections.abc import Sequence

from ralph.ecosystems.package import Role
from ralph.process.command_line import placed_commands

_ROLES = {
    Role.TYPES: r"type-?check(ing)?|types|check-types?|types-check|lint-types?|test-types?|type-tests?"
    r"|tsc|tsc?-?check|check-ts|vue-tsc|svelte-check|mypy|pyright|phpstan|psalm|analy[sz]e",
    Role.LINT: r"lint|lint-(check|ci)|check-lint|test-lint|eslint|clippy|vet",
    Role.TEST: r"tests?|test-(unit|ci|run|once)|unit|unit-tests?|ci-test",
    Role.BUILD: r"build|compile",
}
_NOT_A_CHECK = re.compile(
    r"\b(watch|dev|debug|ui|open|headed|update|fix|write|e2e|smoke|live|staging|prod|production|deploy|docker"
    r"|playwright|cypress|browser|visual|integration|bench|benchmarks?|perf|load|manual)\b"
)
_LINTERS = (
    *("ruff", "flake8", "pylint", "black", "isort", "prettier", "biome", "oxlint", "stylelint", "rubocop"),
    *("golangci-lint", "phpcs", "pint", "shellcheck", "fmt", "format:check"),
)
_WATCHES = re.compile(r"--watch(All)?(=true)?|--ui|--looponfail")
_WATCHERS = ("nodemon", "ptw", "pytest-watch", "watchexec", "entr", "air", "guard")
_NEED_A_SYSTEM = (
    *("playwright", "cypress", "wdio", "detox", "maestro", "k6", "newman", "start-server-and-test", "vscode-test"),
    *("docker", "docker-compose", "podman", "kubectl", "sail"),
)
_IDLE = ("echo", "printf", "exit", "true", ":", "set")
_ONLY_PRINTS = re.compile(r"node -e console\.\w+\([^()]*\);?")
_SWALLOWS = re.compile(r"""(\|\||;)\s*(true|:|exit 0|echo\b[^&|;]*)\s*$""")
_WRAPPERS = re.compile(
    r"(?:\w+=\S*|env|cross-env|time|xvfb-run|npx|bunx|pnpx|uvx|if|then|do|sudo|exec|(?:dotenv|dotenvx) .*?--"
    r"|(?:pnpm|npm|yarn|bundle) (?:exec|dlx)|bun x|(?:uv|poetry|pdm|pipenv|pipx|uv tool) run"
    r"|(?:\S*/)?python[\d.]* -m|coverage run(?: -\S+)*? -m) "
    r"(?:(?:--(?:with|group|extra|python|package|project|from|only-group)|-p) \S+ |-\S+ )*"
)


def role_of(name: str) -> Role | None:
    plain = re.sub(r"[:_.]", "-", name.lower())
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, plain)), None)


def is_named_as_no_check(name: str) -> bool:
    """As a watcher, a fixer, or a suite that needs a running system."""
    return bool(_NOT_A_CHECK.search(name.lower().replace("_", "-")))


def role_of_line(line: str) -> Role | None:
    """By the words of a check. None unless each of its commands says the same."""
    roles = {_role_of_words(bare(words)) for _, words in placed_commands(line)}
    return roles.pop() if len(roles) == 1 else None


def _role_of_words(words: Sequence[str]) -> Role | None:
    if "tsc" in words[:1] and "--noEmit" not in words:
        return Role.BUILD
    role = next(filter(None, (Role.LINT if word in _LINTERS else role_of(word) for word in words[:3])), None)
    return Role.LINT if role == Role.TYPES else role


def bare(words: Sequence[str]) -> list[str]:
    """From the program that does the work, without `npx`, `uv run`, variables or redirections."""
    line = " ".join(word.replace(" ", "_") for word in words) + " "
    start = 0
    while wrapper := _WRAPPERS.match(line, start):
        start = wrapper.end()
    rest = list(words[line.count(" ", 0, start) :])
    end = next((position for position, word in enumerate(rest) if re.match(r"\d?[<>]", word)), len(rest))
    return [posixpath.basename(rest[0]), *rest[1:end]] if rest[:end] else []


def is_idle(words: Sequence[str]) -> bool:
    """A script that has only such commands is a placeholder."""
    return not words or words[0] in _IDLE or "--help" in words or bool(_ONLY_PRINTS.fullmatch(" ".join(words)))


def without_comments(script: str) -> str:
    return re.sub(r"(?m)^\s*#.*", "", script)


def is_idle_script(text: str) -> bool:
    commands = placed_commands(without_comments(text))
    return all(is_idle(bare(words)) for _, words in commands)


def swallows_failure(line: str) -> bool:
    return bool(_SWALLOWS.search(line))


def cannot_run_unattended(words: Sequence[str]) -> bool:
    """It never ends, or it needs a deployed system, a container or a browser of its own."""
    program, *arguments = words or [""]
    if program in (*_WATCHERS, *_NEED_A_SYSTEM) or (program in ("tsc", "mocha", "vitest") and "-w" in arguments):
        return True
    return arguments[:1] == ["watch"] or any(map(_WATCHES.fullmatch, arguments))
