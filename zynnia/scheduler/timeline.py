"""Orders the tasks by playing them against a model of the engine. That also gives the cycle estimate."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

from zynnia.hardware.commands import Unit
from zynnia.scheduler.tasks import Task

BUS_BYTES = 16  # a cycle
START_CYCLES = 50  # to fetch the first command
# From a unit's last busy cycle until a command that waits for it can start.
LATENCY = {Unit.LOAD0: 46, Unit.LOAD1: 46, Unit.STORE: 48, Unit.ARRAY: 42, Unit.VECTOR: 5}
SHORTEST = {Unit.LOAD0: 6, Unit.LOAD1: 6, Unit.STORE: 6, Unit.ARRAY: 12, Unit.VECTOR: 12}
BANK_WAITS = {Unit.LOAD0: 1.02, Unit.LOAD1: 1.02, Unit.STORE: 1.05, Unit.ARRAY: 1.0, Unit.VECTOR: 1.04}


@dataclass(frozen=True)
class Slot:
    number: int  # in the list of tasks
    task: Task
    unit: Unit
    start: float
    finish: float


def play(tasks: list[Task]) -> list[Slot]:
    """Whenever a unit is free, it takes the earliest task in the list that has nothing left to wait for."""
    followers: list[list[int]] = [[] for _ in tasks]
    waiting = [len(task.after) for task in tasks]
    ready: dict[Unit, list[int]] = {unit: [] for unit in Unit}
    ready[Unit.LOAD1] = ready[Unit.LOAD0]
    for number, task in enumerate(tasks):
        for earlier in task.after:
            followers[earlier].append(number)
        if not task.after:
            ready[task.unit].append(number)

    slots: list[Slot] = []
    free = dict.fromkeys(Unit, 0.0)
    finished = dict.fromkeys(Unit, 0.0)
    events: list[tuple[float, int]] = [(START_CYCLES, -1)]
    bus_free = 0.0
    while events:
        now = events[0][0]
        while events and events[0][0] == now:
            _, number = heapq.heappop(events)
            for follower in followers[number] if number >= 0 else ():
                waiting[follower] -= 1
                if not waiting[follower]:
                    heapq.heappush(ready[tasks[follower].unit], follower)
        for unit, queue in ready.items():
            if queue and free[unit] <= now:
                number = heapq.heappop(queue)
                task = tasks[number]
                free[unit] = now + max(task.cycles * BANK_WAITS[unit], SHORTEST[unit])
                if task.bus_bytes:
                    bus_free = max(bus_free, now) + task.bus_bytes / BUS_BYTES
                    free[unit] = max(free[unit], bus_free)
                finished[unit] = max(finished[unit], free[unit] + LATENCY[unit])
                slots.append(Slot(number, task, unit, now, finished[unit]))
                heapq.heappush(events, (free[unit], -1))
                heapq.heappush(events, (finished[unit], number))
    return slots
