"""The report for a terminal, and as Markdown."""

import re

from ralph.text import one_line
from ralph.ui.report.facts import Report
from ralph.ui.terminal import echo, look


def print_report(report: Report) -> None:
    word, colour = look(report.status)
    echo(f"{report.project}: {word}. {report.headline}", colour, bold=True)
    for warning in report.warnings:
        echo(f"! {warning}", "yellow")
    for title, lines in report.sections.items():
        echo(f"\n{title}", bold=True)
        shown = []
        for line in lines:
            heading = f"  {look(line.state).text}  {line.id} {line.title}"
            if line.effort:
                heading += f" ({line.effort})"
            shown.append(heading)
            for label, texts in line.evidence.items():
                shown.append(f"      {label + ':':12}" + "\n".join(texts).replace("\n", "\n" + " " * 18))
        echo("\n".join(shown))


def markdown(report: Report) -> str:
    parts = [f"# {literal(report.project)}: {report.status}", literal(report.headline)]
    parts += [f"> {literal(warning)}" for warning in report.warnings]
    for title, lines in report.sections.items():
        items = []
        for line in lines:
            facts = ", ".join(filter(None, [line.state, line.effort]))
            items.append(f"- **{literal(line.id)} {literal(line.title)}** ({literal(facts)})")
            items += [_item(label, texts) for label, texts in line.evidence.items()]
        parts += [f"## {title}", "\n".join(items)]
    return "\n\n".join(parts)


def _item(label: str, texts: list[str]) -> str:
    if len(texts) == 1:
        return f"  - {label}: {literal(texts[0])}"
    # At the start of an item, a sign or a number would begin a heading or another list.
    inert = (re.sub(r"^(\d*)([#+=.)-])", r"\1\\\2", literal(text)) for text in texts)
    return "\n    - ".join([f"  - {label}:", *inert])


def literal(text: str) -> str:
    """No markup, and nothing that a forge would take for a mention or for "closes #1"."""
    escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", one_line(text, 1000))
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([@#])(?=\w)|(://)", r"\g<0>&#8203;", escaped)
