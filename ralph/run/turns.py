"""Letting rounds of checks run side by side, until they turn out to get in each other's way."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


class Turns:
    def __init__(self, one_at_a_time: bool) -> None:
        self.one_at_a_time = one_at_a_time
        self._running = 0
        self._changed = asyncio.Condition()

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._changed:
            await self._changed.wait_for(lambda: not (self.one_at_a_time and self._running))
            self._running += 1
        try:
            yield
        finally:
            async with self._changed:
                self._running -= 1
                self._changed.notify_all()
