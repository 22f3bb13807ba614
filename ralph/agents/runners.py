"""The commands that an agent may run in `edits` mode."""

from collections.abc import Sequence

from ralph.process.command_line import placed_commands

RUNNERS = (
    *("npm", "npx", "pnpm", "yarn", "bun"),
    *("uv", "poetry", "pip install", "pytest", "python -m pytest", "python3 -m pytest", "ruff", "mypy"),
    *("python manage.py", "composer", "php artisan", "vendor/bin/phpunit", "vendor/bin/pest", "cargo"),
    *("go", "make", "bundle", "bin/rails", "mvn", "./gradlew", "dotnet", "mix"),
    *(f"git {verb}" for verb in ("status", "diff", "log", "show", "blame", "grep", "ls-files", "rev-parse")),
)


def allowed_commands(lines: Sequence[str], rules: Sequence[str]) -> list[str]:
    """`lines` are the project's setup and checks, and `rules` the `allow` setting."""
    parts = [" ".join(words) for line in lines for _, words in placed_commands(line)]
    by_rule = [rule[5:-1].removesuffix("*").rstrip(": ") for rule in rules if rule.startswith("Bash(")]
    return list(dict.fromkeys(filter(None, [*lines, *parts, *RUNNERS, *by_rule])))
