"""Having a read-only agent draft a PRD, and break one into stories."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

from ralph import files
from ralph.commands.author import Author, Say
from ralph.ecosystems.commit_files import CommitFiles
from ralph.ecosystems.coverage import is_code
from ralph.ecosystems.detection import Detection
from ralph.errors import Exit, RalphError
from ralph.git.command import Git
from ralph.prd import convert, folder
from ralph.prd.document import Document
from ralph.prd.source import stamped
from ralph.store import locks, settings
from ralph.store.project import Project
from ralph.store.trust import refuse_template
from ralph.store.view import View
from ralph.text import clip, fenced, some

REPAIRS = 2


def author_for(project: Project, flags: dict[str, Any], logs: Path, say: Say) -> Author:
    return Author(project.root, project.name, settings.load(project.root, project.folder, flags), logs, say)


def questions_about(author: Author, idea: str) -> list[str]:
    answer = author.ask(Template(files.template("questions.md")).substitute(idea=idea))
    return [re.sub(r"^[\s\d.)*-]+", "", line) for line in answer.splitlines() if line.rstrip("* ").endswith("?")][:4]


def draft(author: Author, idea: str) -> str:
    outline = "\n".join(line for line in files.template("prd.md").splitlines() if line.startswith("#"))
    answer = author.ask(Template(files.template("draft.md")).substitute(idea=idea, outline=outline)).strip()
    if not answer:
        raise RalphError("The agent's draft is empty. Nothing has changed; try again.", Exit.STORIES_LEFT)
    wrapped = re.fullmatch(r"(?s)```\w*\n(.*)\n```", answer)
    return (wrapped[1] if wrapped else answer) + "\n"


def convert_project(found: Project, flags: dict[str, Any], say: Say, *, always_ask: bool = False) -> Project:
    source, project = _source_and_result(found, always_ask)
    data = folder.read(source)
    text = folder.as_text(data, source)
    refuse_template(Project(found.root, source), text)
    if not text.strip():
        raise RalphError(f"{project.shown(source)} is empty. Describe what you want built there.")
    author = author_for(project, flags, project.logs, say)
    with locks.hold_project(project):
        old = _old_prd(project, say) if source != project.prd else None
        if not always_ask and convert.is_structured(data, source):
            structured = Document(data, source)
            say(structured.reading)
            result = convert.from_stories(structured, old, f"ralph/{project.name}", convert.requirements(text))
            for notice in structured.notices:
                say(f"Warning: {notice}")
        else:
            project.make_runtime()
            say(f"Asking {author.settings.agent} to break {project.shown(source)} into stories.")
            result = _by_agent(author, project, text, old, say)
        if project.prd.exists():
            project.make_runtime()
            backup = files.keep_copy(project.prd.read_bytes(), project.runtime, project.prd.name)
            say(f"The old file is kept as {project.shown(backup)}.")
        files.write_atomically(project.prd, stamped(result.data, text))
        for copy in (project.last_good, Project(found.root, source).last_good):
            copy.unlink(missing_ok=True)
    titles = {story.title for story in Document(result.data, project.prd).stories} if old else set()
    if dropped := [story.id for story in (old.stories if old else ()) if story.title not in titles]:
        say(f"Unfinished stories that were replaced or dropped: {some(dropped)}.")
    for requirement in result.uncovered:
        say(f"Warning: no story covers {requirement}")
    return project


def _source_and_result(found: Project, always_ask: bool) -> tuple[Path, Project]:
    """JSON that is some other tool's stays as it is, and the stories go beside it."""
    path = found.prd
    usual = path.with_suffix(".json")
    is_replaceable = found.owns_folder or not usual.exists() or b'"userStories"' in files.read_if_there(usual)
    beside = Project(found.root, usual.with_stem(f"{path.stem}-stories"))
    if path.suffix.lower() != ".json":
        return path, Project(found.root, usual) if is_replaceable else beside
    if is_replaceable and path.with_suffix(".md").exists():
        return path.with_suffix(".md"), found
    if not always_ask and convert.is_structured(folder.read(path), path):
        raise RalphError(f"There is nothing to convert. {path.name} can be run as it is.")
    return path, found if found.owns_folder else beside


def _old_prd(project: Project, say: Say) -> Document | None:
    if not project.prd.exists():
        return None
    try:
        first_time = None if project.journal.exists() else Document.read(project.prd)
        return View(project, document=first_time).document
    except RalphError as error:
        if re.search(rb'"passes"\s*:\s*true', project.prd.read_bytes()):
            raise RalphError(f"{error}\nIt has finished stories, which converting now would lose.") from error
        say(f"The old {project.prd.name} cannot be read, so nothing is carried over from it.")
        return None


def _by_agent(author: Author, project: Project, text: str, old: Document | None, say: Say) -> convert.Conversion:
    wanted = convert.requirements(text)
    extras = "".join(_extras(author, project, wanted, old))
    first = prompt = Template(files.template("convert.md")).substitute(prd=text, extras=extras)
    best = None
    for repairs in range(REPAIRS + 1):
        answer = author.ask(prompt)
        try:
            best = convert.from_answer(answer, old, f"ralph/{project.name}", wanted)
            problem = "no story covers " + "; ".join(best.uncovered)
            if not best.uncovered:
                break
        except RalphError as error:
            problem = str(error).removeprefix("the answer: ")
        if repairs < REPAIRS:
            say(f"Asking for a repair: {clip(problem, 300)}")
        prompt = (
            f"{first}\n# Your last answer\n\n{fenced(answer)}\n\nIt cannot be used: {problem}\nGive all of it again."
        )
    if best is None:
        raise RalphError(
            f"The agent gave no valid stories in {REPAIRS + 1} tries: {problem}\n"
            f"{project.shown(project.prd)} is as it was. Make the PRD more concrete, and convert again."
        )
    return best


def _extras(author: Author, project: Project, wanted: dict[str, str], old: Document | None) -> Iterator[str]:
    if wanted:
        yield "- `covers` lists which of these requirements a story fulfils. Each needs a story:\n"
        yield from (f"  - {key}: {text}\n" for key, text in wanted.items())
    if finished := [story for story in (old.stories if old else []) if story.done]:
        yield "- These stories are finished. Repeat each with its id, its words and its `covers`:\n"
        yield from (f"  - {story.id}: {story.title}\n" for story in finished)
    if author.settings.checks is None and (state := _state_of_checks(Git(project.root))):
        yield (
            f'- {state} Add a top-level "proposedChecks": a list of the shell\n'
            "  commands that will check the finished project, and have the first story make them work if they do not.\n"
        )


def _state_of_checks(git: Git) -> str:
    """Empty where Ralph knows how to check the repository."""
    detection = Detection(CommitFiles(git, "HEAD")) if git.resolve("HEAD") else None
    if detection and any(package.checks for package in detection.packages):
        return ""
    if detection and any(map(is_code, detection.files.entries)):
        return "Ralph has not found how this repository is checked: see its README and CI."
    return "The repository has no tests or linters yet."
