"""The words with which a run is refused, when setup or a check fails before any story."""

from ralph.checks.results import TIMED_OUT, Result, Results
from ralph.ecosystems import how_to_install
from ralph.ecosystems.base import Kind
from ralph.ecosystems.detection import Detection
from ralph.errors import Exit, RalphError
from ralph.git.command import locked
from ralph.process.wall import advice
from ralph.run.diagnosis import fix_for_missing, likely_causes
from ralph.run.plan import Plan


class Refusals:
    def __init__(self, plan: Plan, detection: Detection) -> None:
        self._plan = plan
        self._detection = detection

    def require_mendable(self, results: Results) -> None:
        """Also for a check that may fail, since no story could open the wall or put a tool on this machine."""
        for result in results.in_order:
            if result.opened_by:
                raise RalphError(
                    f"Before any story has begun, {result.summary}.\n{result.output}\n"
                    "Add that line if the agent may have the same access, or set `checks` or `setup` without it."
                )
            if result.kind != Kind.LINT and not result.service and (fix := how_to_install(result.lacks)):
                raise RalphError(f"{result.summary}. {fix}, or set `checks` or `setup` without it.")

    def for_setup(self, failure: Result) -> RalphError:
        if (lock := self._plan.repository.common_dir / "config.lock").exists():  # submodules write settings
            return RalphError(locked(lock), Exit.STORIES_LEFT)
        if failure.service:
            return RalphError(
                f"Before any story has begun, {failure.summary}.\n{self._details(failure)}\n"
                f"Correct [services.{failure.service}] in ralph.toml, or pass --allow-red to have a story mend it."
            )
        return RalphError(
            f"Setup does not work: {failure.summary}.\n{self._details(failure)}\n"
            "Fix it, or set the right commands as `setup = [...]` in ralph.toml (an empty list for none). "
            "`ralph init` looks for some that work."
        )

    def for_check(self, failure: Result, has_passed: bool) -> RalphError:
        remembered = " It has passed for this project before, so it stays required." if has_passed else ""
        return RalphError(
            f"The checks fail before any story has begun: {failure.summary}.{remembered}\n{self._details(failure)}\n"
            f"Ways forward: fix it and commit (on {self._plan.branch}, if that has stories already); set `checks` or "
            "`setup` in ralph.toml, or have `ralph init` find some that work; or start with --allow-red to have a "
            "story fix it."
        )

    def _details(self, failure: Result) -> str:
        if failure.lacks:
            return f"{failure.output}\n{fix_for_missing(failure)}."
        hints = likely_causes(self._plan.repository, self._detection)
        if self._plan.wall and failure.exit_code != TIMED_OUT:
            hints.append(advice.IN_GENERAL)
        return "\n".join([failure.output, *hints])
