"""The one thread that runs a server's engines, so that the next request is read while a frame runs."""

from __future__ import annotations

import asyncio
import queue
from collections.abc import Mapping
from contextlib import suppress
from threading import Thread

import numpy as np

from zynnia.runtime.driver import Frame
from zynnia.runtime.engines import Engine
from zynnia.runtime.pipeline import Job, pipeline

PLACES = 4  # frames past the point where a client's leaving cancels them

Answer = asyncio.Future[Frame | Exception | None]


class Worker:
    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Job[Answer] | None] = queue.SimpleQueue()
        self.places = asyncio.Semaphore(PLACES)
        self.stopping = False
        self.thread = Thread(target=self._work, name="engine", daemon=True)
        self.thread.start()

    async def run(self, engine: Engine, inputs: Mapping[str, np.ndarray]) -> Frame:
        await self.places.acquire()
        future = asyncio.get_running_loop().create_future()
        self.jobs.put(Job(engine, inputs, future))
        if isinstance(result := await future, Exception):
            raise result
        return result

    async def stop(self) -> None:
        """Lets the frames in flight end first: the engine must not outlive its memory."""
        self.stopping = True
        self.jobs.put(None)
        await asyncio.to_thread(self.thread.join)

    def _take(self, wait: bool) -> Job[Answer] | None:
        with suppress(queue.Empty):
            return None if self.stopping else self.jobs.get(wait)
        return None

    def _work(self) -> None:
        for future, result in pipeline(self._take):
            future.get_loop().call_soon_threadsafe(self._deliver, future, result)
            del future, result  # an exception's traceback holds its network's memory

    def _deliver(self, future: Answer, result: Frame | Exception | None) -> None:
        self.places.release()
        if not future.cancelled():
            future.set_result(result)
