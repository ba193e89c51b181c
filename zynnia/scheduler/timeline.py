"""Orders the tasks by playing them against a model of the engine. That also gives the cycle estimate."""

from __future__ import annotations

import heapq
from collections import defaultdict
from dataclasses import dataclass
from operator import itemgetter

from zynnia.hardware.commands import Unit, unit_count
from zynnia.hardware.devices import Device
from zynnia.scheduler.tasks import Task

BUS_BYTES = 16  # a cycle
START_CYCLES = 50  # to fetch the first command
# From a unit's last busy cycle until a command that waits for it can start.
LATENCY = {Unit.LOAD0: 46, Unit.STORE: 48, Unit.ARRAY: 44, Unit.VECTOR: 5}
SHORTEST = {Unit.LOAD0: 6, Unit.STORE: 6, Unit.ARRAY: 12, Unit.VECTOR: 12}
BANK_WAITS = {Unit.LOAD0: 1.02, Unit.STORE: 1.05, Unit.ARRAY: 1.0, Unit.VECTOR: 1.04}


@dataclass(frozen=True)
class Slot:
    number: int  # in the list of tasks
    task: Task
    unit: int
    start: float
    finish: float


def play(tasks: list[Task], device: Device) -> list[Slot]:
    """Whenever a unit is free, it takes the most urgent task that has nothing left to wait for.

    Urgency is the order of the list, except that a load is as urgent as the first task to need it.
    """
    followers: list[list[int]] = [[] for _ in tasks]
    for number, task in enumerate(tasks):
        for earlier in task.after:
            followers[earlier].append(number)
    waiting = [len(task.after) for task in tasks]
    ready: defaultdict[tuple[Unit, bool], list[tuple[int, int]]] = defaultdict(list)

    def release(number: int) -> None:
        task = tasks[number]
        urgency = followers[number][0] if task.unit == Unit.LOAD0 and followers[number] else number
        heapq.heappush(ready[task.unit, task.pinned], (urgency, number))

    for number, count in enumerate(waiting):
        if not count:
            release(number)

    units = range(unit_count(device))
    kinds = [Unit.LOAD0 if unit == Unit.LOAD1 else Unit(min(unit, Unit.VECTOR)) for unit in units]
    queues = [[ready[kind, pinned] for pinned in {False, unit == kind}] for unit, kind in enumerate(kinds)]
    slots: list[Slot] = []
    free, finished = [0.0 for _ in units], [0.0 for _ in units]
    events: list[tuple[float, int]] = [(START_CYCLES, -1)]
    bus_free = 0.0
    while events:
        now = events[0][0]
        while events and events[0][0] == now:
            _, number = heapq.heappop(events)
            for follower in followers[number] if number >= 0 else ():
                waiting[follower] -= 1
                if not waiting[follower]:
                    release(follower)
        for unit, kind in enumerate(kinds):
            if free[unit] <= now and any(queues[unit]):
                _, number = heapq.heappop(min(filter(None, queues[unit]), key=itemgetter(0)))
                task = tasks[number]
                free[unit] = now + max(task.cycles * BANK_WAITS[kind], SHORTEST[kind])
                if task.bus_bytes:
                    bus_free = max(bus_free, now) + task.bus_bytes / BUS_BYTES
                    free[unit] = max(free[unit], bus_free)
                finished[unit] = max(finished[unit], free[unit] + LATENCY[kind])
                slots.append(Slot(number, task, unit, now, finished[unit]))
                heapq.heappush(events, (free[unit], -1))
                heapq.heappush(events, (finished[unit], number))
    return slots
