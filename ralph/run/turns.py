"""Letting rounds of checks run side by side, until they turn out to get in each other's way."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


class Turns:
    def __init__(self, one_at_a_time: bool) -> None:
        self.one_at_a_time = one_at_a_time
        self._running = 0
        self._wanting_quiet = 0
        self._changed = asyncio.Condition()

    @contextlib.asynccontextmanager
    async def turn(self, *, alone: bool = False) -> AsyncIterator[None]:
        """While one waits to run alone or does so, no other begins."""

        def is_free() -> bool:
            if alone:
                return not self._running
            return not (self._wanting_quiet or (self.one_at_a_time and self._running))

        async with self._changed:
            self._wanting_quiet += alone
            await self._changed.wait_for(is_free)
            self._running += 1
        try:
            yield
        finally:
            async with self._changed:
                self._running -= 1
                self._wanting_quiet -= alone
                self._changed.notify_all()
