"""Tries several ways of sharing the buffer between whole tensors and tiles, and keeps the fastest."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from zynnia.errors import ModelError
from zynnia.scheduler.emitter import Emitter
from zynnia.scheduler.planner import Plan, Planner
from zynnia.scheduler.residency import place_on_chip
from zynnia.scheduler.storage import Store
from zynnia.scheduler.timeline import Slot, play

RESERVES = (0.3, 0.55, 0.8, 1.0)  # shares of the buffer to keep free for tiles
TRIAL_TASKS = 50_000  # no further trial starts after this many, so that a large network compiles quickly

Choice = tuple[dict[Store, int], list[Plan]]


@dataclass(frozen=True)
class Trial:
    resident: dict[Store, int]
    plans: list[Plan]
    emitter: Emitter
    slots: list[Slot]

    @property
    def cycles(self) -> float:
        return max(slot.finish for slot in self.slots)

    def segment_ends(self) -> dict[int, float]:
        """When all layers before each segment boundary are done."""
        ends = self.emitter.segment_ends
        finishes = np.maximum.accumulate([slot.finish for slot in sorted(self.slots, key=lambda slot: slot.number)])
        return {plan.segment.numbers.stop: finishes[end - 1] for plan, end in zip(self.plans, ends, strict=True)}


def run_trial(planner: Planner, resident: dict[Store, int], plans: list[Plan]) -> Trial:
    emitter = Emitter(planner.storage, resident, plans, planner.device)
    return Trial(resident, plans, emitter, play(emitter.tasks.tasks, planner.device))


def choose(planner: Planner, stores: Collection[Store], share: float) -> list[Choice]:
    """Empty if the resident tensors would leave some layer too little room."""
    resident = place_on_chip(planner.storage, stores, planner.capacity, int(planner.capacity * share))
    try:
        return [(resident, planner.plan(resident))]
    except ModelError:
        return []


def best_of_each(trials: list[Trial]) -> set[Store]:
    """Between boundaries that all trials share, the resident stores of the one that was fastest there."""
    ends = [{0: 0.0, **trial.segment_ends()} for trial in trials]
    stores: set[Store] = set()
    cuts = sorted(set.intersection(*map(set, ends)))
    for start, stop in pairwise(cuts):
        fastest = trials[int(np.argmin([times[stop] - times[start] for times in ends]))]
        stores |= {store for store in fastest.resident if start <= store.first_use < stop}
    return stores


def search(planner: Planner) -> Trial:
    choices: list[Choice] = []
    for share in RESERVES:
        found = choose(planner, planner.storage.stores, share)
        choices += [choice for choice in found if all(choice[0] != other[0] for other in choices)]
    choices.sort(key=lambda choice: sum(plan.cycles for plan in choice[1]))
    trials: list[Trial] = []
    for choice in choices or [({}, planner.plan({}))]:
        trials.append(run_trial(planner, *choice))
        if sum(len(trial.slots) for trial in trials) > TRIAL_TASKS:
            break
    if len(choices) == len(trials) > 1:
        trials += [run_trial(planner, *choice) for choice in choose(planner, best_of_each(trials), RESERVES[0] / 2)]
    return min(trials, key=lambda trial: trial.cycles)
