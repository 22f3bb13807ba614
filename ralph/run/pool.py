"""The workers: each attempt runs in its own thread, and its end comes back through one inbox."""

import queue
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from ralph.logs import Pruner, log_name
from ralph.prd.story import Story
from ralph.run.attempt import attempt
from ralph.run.run import Job, Run, Worker
from ralph.store.events import AttemptEnded, AttemptStarted, Outcome


@dataclass
class Shift:
    story: Story
    worker: Worker
    log: str
    needs_call: bool
    cancelled: threading.Event = field(default_factory=threading.Event)
    ended: AttemptEnded | None = None
    error: BaseException | None = None


class Crew:
    def __init__(self, run: Run) -> None:
        self.shifts: dict[str, Shift] = {}
        self._run = run
        self._workers: list[Worker] = []
        self._inbox: queue.SimpleQueue[Shift] = queue.SimpleQueue()
        self._pruner = Pruner(run.project.logs, run.settings.max_log_mb)

    @property
    def has_room(self) -> bool:
        return len(self.shifts) < self._run.settings.jobs

    @property
    def about_to_call(self) -> int:
        active = self._run.state.active
        return sum(shift.needs_call and not active[name].called for name, shift in self.shifts.items())

    def hire(self, number: int) -> list[Worker]:
        self._workers += [Worker(self._run.plan, n) for n in range(len(self._workers), number)]
        return self._workers

    def launch(self, story: Story, needs_call: bool) -> None:
        busy = [shift.worker for shift in self.shifts.values()]
        worker = next(worker for worker in self.hire(len(busy) + 1) if worker not in busy)
        shift = Shift(story, worker, log_name(self._run.state.attempt_count + 1, story.id), needs_call)
        self._run.store.record(AttemptStarted(story=story.id, title=story.title, worker=worker.number, log=shift.log))
        self.shifts[story.id] = shift
        threading.Thread(target=self._work, args=(shift,), name=story.id, daemon=True).start()

    def finished(self, seconds: float) -> Iterator[Shift]:
        try:
            shift = self._inbox.get(timeout=seconds)
            while True:
                del self.shifts[shift.story.id]
                self._pruner.add(shift.log)
                yield shift
                shift = self._inbox.get_nowait()
        except queue.Empty:
            return

    def cancel(self, story: str | None = None) -> None:
        for name, shift in self.shifts.items():
            if story in (None, name):
                shift.cancelled.set()

    def dismiss(self) -> None:
        self.cancel()
        while self.shifts:
            del self.shifts[self._inbox.get().story.id]
        for worker in self._workers:
            worker.shell.close()

    def _work(self, shift: Shift) -> None:
        run, story = self._run, shift.story
        try:
            with run.log(shift.log, story.id) as log:
                bench = run.workbench(shift.worker, story.id, log, shift.cancelled.is_set)
                record = run.state.histories[story.id]
                shift.ended = attempt(Job(run, shift.worker, story, record, log, bench, shift.cancelled))
        except BaseException as error:
            shift.error = error
            shift.ended = shift.ended or AttemptEnded(
                story=story.id, outcome=Outcome.INTERRUPTED, reason="the run had to stop"
            )
        self._inbox.put(shift)
