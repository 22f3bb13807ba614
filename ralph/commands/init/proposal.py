"""Asking a read-only agent for the commands that detection has not found."""

import json
from string import Template

from ralph import files
from ralph.commands.author import Author
from ralph.commands.init.recipe import Recipe
from ralph.errors import RalphError
from ralph.model import Model
from ralph.prd.convert import json_in
from ralph.text import clip, one_line


class Proposal(Model):
    setup: list[str] | None = None
    checks: list[str]


def ask_for_commands(author: Author, recipe: Recipe) -> tuple[list[str], list[str]]:
    """Setup and checks, none of them tried yet."""
    answer = author.ask(Template(files.template("init.md")).substitute(situation=_situation(recipe)))
    try:
        proposal = Proposal.model_validate(json.loads(json_in(answer)))
    except (RalphError, ValueError) as error:
        raise RalphError(f"Its answer has no list of commands: {one_line(answer)}") from error
    return _usable(proposal.setup or []), _usable(proposal.checks)


def _usable(commands: list[str]) -> list[str]:
    return [command.strip() for command in commands if command.strip() and "\0" not in command]


def _situation(recipe: Recipe) -> str:
    if not (recipe.checks or recipe.dropped):
        return "Ralph has found none by itself."
    working = [f"- works: `{command}`" for command in (*recipe.setup, *(each.command for each in recipe.checks))]
    failing = [f"- {clip(result.explanation, 1500)}" for result in recipe.dropped[:6]]
    lead = "Ralph has tried these. Those that work are not enough, or notice no broken code:"
    return "\n".join([lead, *working, *failing])
