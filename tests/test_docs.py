"""The manual says only what is true of the code."""

import re
import shlex
import tomllib

import pytest

from ralph.agents import AGENTS
from ralph.agents.base import Mode, Reply, Request
from ralph.prd.schema import Prd
from ralph.store.settings import Settings
from tests.support.generated import ROOT, commands, generated

PAGES = [ROOT / "README.md", ROOT / "AGENTS.md", *ROOT.glob("docs/*.md"), *ROOT.glob("templates/skills/*.md")]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def test_generated_files_are_current():
    assert [path.name for path, text in generated().items() if path.read_text() != text] == [], "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_settings_and_links_exist(page):
    text, known = page.read_text(), dict(commands())
    lines = [*re.findall(r"`([^`\n]+)`", text), *"".join(blocks(page, "sh")).splitlines()]
    for line in lines:
        if re.match(r"ralph [a-z]", line):
            path = next((path for path in known if f"{line} ".startswith(f"{path} ")), None)
            assert path, line
            options = {"--help", *(name for option in known[path].params for name in option.opts)}
            assert {word for word in shlex.split(line, comments=True) if word.startswith("-")} <= options, line
        if page.name != "checks.md" and (target := re.match(r"make ([\w-]+)", line)):
            assert f"\n{target[1]}:" in (ROOT / "Makefile").read_text(), line
    for block in blocks(page, "toml"):
        Settings(**tomllib.loads(block))
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_example_prds_fit_the_schema():
    for text in ((ROOT / "projects/example/prd.json").read_text(), *blocks(ROOT / "docs/prds.md", "json")):
        assert Prd.model_validate_json(text).userStories


def test_the_agent_in_the_manual_works(tmp_path):
    names = {}
    exec(blocks(ROOT / "docs/agents.md", "python")[0], names)
    agent, reply = names["Acme"](), Reply()
    assert agent.launch(Request(mode=Mode.FULL, folder=tmp_path, model="big"))[0] == [
        "acme",
        "run",
        "--json",
        "--model",
        "big",
    ]
    assert list(agent.read(b'{"type": "done", "text": "Finished"}', reply)) == ["Finished"]
    assert (reply.finished, reply.text) == (True, "Finished")
    assert all(f"`{name}`" in (ROOT / "docs/agents.md").read_text() for name in AGENTS)
