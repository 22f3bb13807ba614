"""What a run will set up and check, and where that falls short. `start`, `--dry-run` and `doctor` all show this."""

from dataclasses import dataclass

from ralph.checks.required import RequiredChecks
from ralph.ecosystems import how_to_install
from ralph.ecosystems.coverage import Coverage
from ralph.ecosystems.package import shown
from ralph.run.specs import Specs
from ralph.store.settings import Settings
from ralph.text import some


@dataclass
class Outline:
    setup: list[str]
    services: list[str]
    checks: list[str]
    missing_tools: list[str]
    """A sentence on each, with its fix."""
    bare_packages: list[str]
    is_detected: bool

    @property
    def refusal(self) -> str:
        """With no check left, a run would pass for one in a repository that has none."""
        return "\n".join(self.missing_tools) if self.is_detected and not self.checks else ""

    def lists(self) -> dict[str, str]:
        no_checks = "none can run here." if self.missing_tools else "none found."
        lists = {
            "Setup": "; ".join(self.setup) or "none",
            "Services": "; ".join(self.services),
            "Checks": "; ".join(self.checks) or no_checks,
        }
        return {label: commands for label, commands in lists.items() if commands}

    def gaps(self) -> list[str]:
        gaps = list(self.missing_tools)
        if self.checks and self.bare_packages:
            places = some(self.bare_packages, 8)
            gaps.append(f"No check covers {places}, so a story that changes code there lands as unchecked.")
        elif not (self.checks or gaps):
            gaps.append("Until there is a check, stories land as unchecked. If there is one, `ralph init` can find it.")
        return gaps


def outline(specs: Specs, settings: Settings, commit: str, required: RequiredChecks) -> Outline:
    checks = [check.command for check in specs.checks(commit, required)]
    services = [f"{name} ({service.run})" for name, service in settings.services.items()]
    detection = specs.detection(commit)
    is_all_configured = settings.checks is not None and settings.setup is not None
    lacking = {} if is_all_configured else detection.missing_tools(settings.checks)
    missing = [_missing(tool, lines) for tool, lines in lacking.items()]
    if settings.checks is not None:
        bare = [pattern for pattern in settings.unchecked if not pattern.startswith("!")]
    else:
        bare = [] if required.proposed else list(map(shown, Coverage(detection).without_checks()))
    return Outline(specs.setup(commit), services, checks, missing, bare, is_detected=settings.checks is None)


def _missing(tool: str, lines: list[str]) -> str:
    held_up = some((f"`{line}`" for line in lines), 3)
    return f"`{tool}` is not installed, so {held_up} cannot run. {how_to_install(tool)}."
