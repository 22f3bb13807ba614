"""The end of a prompt: what runs in the agent's folder, and what would not."""

from ralph.checks.results import Results
from ralph.checks.service import port_variable
from ralph.checks.services import APP, Services
from ralph.text import clip, one_line

MAX_FAILURE_NOTE = 1200


def about_services(services: Services) -> str:
    if not services.ready:
        return ""
    lines = ["## Running for you", ""]
    for process in services.ready:
        address = f"localhost:{services.ports[process.name]}"
        command = one_line(process.service.run, 100)
        lines.append(f"- {process.name} (`{command}`) at {address}, logging to {process.log}")
    lines.append("")
    if lasting := [f"${port_variable(each.name)}" for each in services.ready if not services.is_guessed(each)]:
        lines.append(f"Ports differ in each checkout, so a test takes them from {', '.join(lasting)}.")
    if any(map(services.is_guessed, services.ready)):
        lines.append(f"The checks have no {APP}. Start anything else that its pages need in the background.")
    return "\n".join(lines) + "\n"


def about_failures(prepared: Results) -> str:
    stalled = (result for result in prepared.setup if result.service and not result.passed)
    failure = prepared.setup_failure or next(stalled, None)
    if not failure:
        return ""
    return clip(f"Setting up this folder does not work: {failure.explanation}", MAX_FAILURE_NOTE) + "\n"
