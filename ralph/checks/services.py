"""A clean room's services: giving each a port, starting them in order, and waiting until each is ready."""

import contextlib
import re
import time
from collections.abc import Callable, Mapping
from string import Template

from ralph.checks.probes import accepts, serves_a_page, why_no_answer
from ralph.checks.results import TIMED_OUT, Conclusion, Excerpt, Result, conclude
from ralph.checks.service import Service, ServiceProcess, free_ports, port_variable
from ralph.ecosystems.base import Kind
from ralph.errors import Cancelled
from ralph.files import delete
from ralph.git.worktree import Worktree
from ralph.process.worker import Worker
from ralph.text import duration, one_line

APP = "app"
"""The dev server that Ralph has found by itself. It may take no notice of $PORT."""
_POLL_SECONDS = 0.05
_PAGE_SECONDS = 5
_ADDRESS = re.compile(r"https?://|(localhost|127\.0\.0\.1):")


class Services:
    def __init__(self, services: Mapping[str, Service], app: str, worktree: Worktree, worker: Worker) -> None:
        self._services = {**services, APP: Service(run=app)} if app else services
        self._has_guessed = bool(app)
        self._page_expected_by: float | None = None
        self._worktree = worktree
        self._worker = worker
        self._folder = worktree.cache / "services"
        self._processes: list[ServiceProcess] = []
        self.ports = dict(zip(self._services, free_ports(len(self._services)), strict=True))
        self.ready: list[ServiceProcess] = []

    @property
    def variables(self) -> dict[str, str]:
        return {port_variable(name): str(port) for name, port in self.ports.items()}

    def is_guessed(self, process: ServiceProcess) -> bool:
        return self._has_guessed and process.name == APP

    def deaths(self) -> str:
        """Of those that were ready, for a check that has failed without them."""
        dead = (process for process in self.ready if process.exit_code is not None)
        return "".join(f"\n[the service {each.name} has ended: {each.excerpt.text()[-600:]}]" for each in dead)

    def start(self, environment: Callable[[], dict[str, str]]) -> list[Result]:
        """Up to the first that fails."""
        if not self._services:
            return []
        delete(self._folder)
        # All the files are made before any service runs, which could put a link in their place.
        for name, service in self._services.items():
            (self._folder / name).mkdir(parents=True)
            self._processes.append(ServiceProcess(name, service, self._folder / f"{name}.log", self._worker))
        results = []
        for process in self._processes:
            own = {"PORT": str(self.ports[process.name]), "RALPH_DATA": str(self._folder / process.name)}
            results.append(self._start(process, environment() | own | {"CI": "true", "BROWSER": "none"}))
            if results[-1].failed:
                break
        return results

    def end(self) -> None:
        """The last first, since it may depend on the others."""
        if not self._processes:
            return
        while self._processes:
            self._processes.pop().end()
        with contextlib.suppress(PermissionError):  # a container has written there
            delete(self._folder)

    def _start(self, process: ServiceProcess, env: dict[str, str]) -> Result:
        service = process.service
        self._worker.log.note(f"$ {service.run}")
        process.start(self._worktree, env)
        deadline = time.monotonic() + service.timeout
        while (why := self._why_not_ready(process, env)) and process.exit_code is None and time.monotonic() < deadline:
            if self._worker.stop():
                raise Cancelled
            time.sleep(_POLL_SECONDS)
        if why:
            return self._failure(process, why)
        self.ready.append(process)
        self._worker.log.say(f"The service {process.name} is ready on port {self.ports[process.name]}.")
        return _result(process, Conclusion.PASSED, 0, "")

    def _failure(self, process: ServiceProcess, why: str) -> Result:
        code = process.exit_code
        others = process.held_ports() - {self.ports[process.name]}
        process.end()
        output = process.excerpt.text()
        if code:
            return _result(
                process, conclude(process.service.run, code, process.excerpt, self._worktree.path), code, output
            )
        output += f"\n[after {duration(process.service.timeout)}, {why}; the service's `timeout` sets the limit]"
        if others:
            output += f"\n[it listens on port {min(others)}; have it listen on $PORT]"
        self._worker.log.say(f"The service {process.name} is not ready: {one_line(why)}")
        return _result(process, Conclusion.FAILED, TIMED_OUT, output.strip())

    def _why_not_ready(self, process: ServiceProcess, env: dict[str, str]) -> str:
        ready = process.service.ready
        port = self.ports[process.name]
        if ready and _ADDRESS.match(ready):
            address = Template(ready if "://" in ready else f"http://{ready}").safe_substitute(env)
            return why_no_answer(address)
        if ready:
            return self._why_it_fails(ready, env, process.service.timeout)
        if self.is_guessed(process):
            return "" if self._find_pages(process) else "it listens on no port"
        return "" if accepts(port) else f"nothing listens on its $PORT, {port}"

    def _find_pages(self, process: ServiceProcess) -> bool:
        """A script may start a back end too, so a port that serves no page is taken only after a while."""
        ports = [*filter(accepts, [self.ports[process.name]]), *process.announced_ports()]
        if not ports:
            return False
        self._page_expected_by = self._page_expected_by or time.monotonic() + _PAGE_SECONDS
        serving = next(filter(serves_a_page, ports), None)
        if serving or time.monotonic() > self._page_expected_by:
            self.ports[process.name] = serving or ports[0]
            return True
        time.sleep(_POLL_SECONDS * 5)
        return False

    def _why_it_fails(self, command: str, env: dict[str, str], seconds: float) -> str:
        excerpt = Excerpt()
        argv = self._worktree.confined(["sh", "-c", command])
        shell = self._worker.shell
        ended = shell.run(argv, self._worktree.path, env, excerpt.add, seconds=seconds, stop=self._worker.stop)
        return f"`{command}` still fails: {excerpt.text()[-200:] or f'exit {ended.code}'}" if ended.code else ""


def _result(process: ServiceProcess, conclusion: Conclusion, exit_code: int, output: str) -> Result:
    return Result(
        command=process.service.run,
        kind=Kind.SETUP,
        service=process.name,
        conclusion=conclusion,
        exit_code=exit_code,
        output=output,
    )
