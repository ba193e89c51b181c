"""Chooses the stores that stay whole on chip, and the addresses of those and of the ones in memory."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from zynnia.hardware.commands import COORD_BITS
from zynnia.hardware.registers import ALIGNMENT
from zynnia.scheduler.storage import Storage, Store

LARGEST_SIDE = (1 << COORD_BITS - 1) - 512  # of a tile, leaving room for padding


def first_fit(size: int, taken: Iterable[tuple[int, int]]) -> int:
    address = 0
    for start, stop in sorted(taken):
        if address + size <= start:
            break
        address = max(address, stop)
    return address


def alive_together(one: Store, other: Store, slack: int) -> bool:
    return one.first_use <= other.last_use + slack and other.first_use <= one.last_use + slack


def place_on_chip(storage: Storage, stores: Collection[Store], capacity: int, reserve: int) -> dict[Store, int]:
    """Keeps on chip as many of the stores as fit, leaving `reserve` words free at any layer that works in tiles."""
    touched = [storage.touched(layer) for layer in storage.layers]
    resident = [
        store
        for store in storage.stores
        if store in stores
        and store.first_use >= 0
        and store.chip_words <= capacity
        and max(store.height, store.width) <= LARGEST_SIDE
    ]
    resident.sort(key=lambda store: -store.chip_words)

    def lifetime(store: Store) -> slice:
        return slice(store.first_use, store.last_use + 1)

    while True:
        members = set(resident)
        limits = np.array([capacity if used <= members else capacity - reserve for used in touched])
        usage = np.zeros_like(limits)
        for store in resident:
            usage[lifetime(store)] += store.chip_words
        if (usage > limits).any():
            worst = int((usage - limits).argmax())
            crowd = [store for store in resident if store.first_use <= worst <= store.last_use]
            resident.remove(max(crowd, key=lambda store: store.chip_words * (store.last_use - store.first_use + 2)))
            continue
        # A store that does not share words with those just before and after lets their layers overlap.
        slack = dict.fromkeys(resident, 1)
        while True:
            addresses: dict[Store, int] = {}
            for store in resident:
                rivals = [other for other in addresses if alive_together(store, other, min(slack[store], slack[other]))]
                addresses[store] = first_fit(
                    store.chip_words, ((addresses[r], addresses[r] + r.chip_words) for r in rivals)
                )
                if addresses[store] + store.chip_words > limits[lifetime(store)].min():
                    break
            else:
                return addresses
            loose = [other for other in (store, *rivals) if slack[other]]
            if not loose:
                resident.remove(store)
                break
            slack[loose[0]] = 0


def place_in_memory(lifetimes: dict[Store, range]) -> tuple[dict[Store, int], int]:
    """Byte offsets, reused by lifetime, and the total size."""
    spans: dict[Store, tuple[int, int]] = {}
    for store in sorted(lifetimes, key=lambda store: -store.memory_bytes):
        life = lifetimes[store]
        rivals = (
            span
            for other, span in spans.items()
            if lifetimes[other].start < life.stop and life.start < lifetimes[other].stop
        )
        size = -(-store.memory_bytes // ALIGNMENT) * ALIGNMENT
        start = first_fit(size, rivals)
        spans[store] = (start, start + size)
    return {store: span[0] for store, span in spans.items()}, max((span[1] for span in spans.values()), default=0)
