"""Keeps an engine's queue full, without holding a result back to wait for the next frame."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar, cast

import numpy as np

from zynnia.runtime.driver import Frame
from zynnia.runtime.engines import Engine

Tag = TypeVar("Tag")


@dataclass(frozen=True)
class Job(Generic[Tag]):
    engine: Engine | None  # with none, the tag only keeps its place in the order
    inputs: Mapping[str, np.ndarray]
    tag: Tag  # the caller's own


class Jobs(Protocol[Tag]):
    def __call__(self, wait: bool, /) -> Job[Tag] | None:
        """The next job. None means that there is none yet, or with `wait`, that none will come."""


def pipeline(take: Jobs[Tag]) -> Iterator[tuple[Tag, Frame | Exception | None]]:
    """Each job's tag, with its frame or what went wrong with it, in the order taken."""
    flying: deque[tuple[Engine, Tag]] = deque()

    def land() -> tuple[Tag, Frame | Exception]:
        engine, tag = flying.popleft()
        try:
            return tag, engine.collect()
        except Exception as error:
            return tag, error

    def launch(job: Job[Tag]) -> Iterator[tuple[Tag, Frame | Exception | None]]:
        while flying and flying[0][0] is not job.engine:  # the hardware queues frames of one network
            yield land()
        if job.engine is None:
            yield job.tag, None
            return
        try:
            job.engine.submit(job.inputs)
            flying.append((job.engine, job.tag))
        except Exception as error:
            while flying:
                yield land()
            yield job.tag, error

    while True:
        full = flying and len(flying) >= flying[0][0].depth
        if job := None if full else take(not flying):
            yield from launch(job)
            del job  # or its network would stay in memory while we wait
        elif flying:
            yield land()
        else:
            return


def stream(engine: Engine, frames: Iterable[Mapping[str, np.ndarray]]) -> Iterator[Frame]:
    """Runs frames that are at hand, back to back. The first failure is raised, with none left in flight."""
    jobs = (Job(engine, inputs, None) for inputs in frames)
    results = pipeline(lambda _: next(jobs, None))
    try:
        for _, result in results:
            if not isinstance(result, Frame):
                raise cast(Exception, result)
            yield result
    finally:
        jobs.close()
        deque(results, maxlen=0)
