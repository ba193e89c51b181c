"""The on-chip buffers, as the units see them."""

import random
from collections import deque

import numpy as np

from tb.common.bench import DEVICE
from tb.common.streams import SEED

GATHER_LATENCY = 5
READ_LATENCY = 4
WEIGHT_LATENCY = 2


def check_banks(addresses, port):
    banks = {address % DEVICE.banks for address in addresses}
    assert len(banks) == len(addresses), f"{port} asks one bank for several of {addresses} (SEED={SEED})"


class Buffer:
    """Words that start as junk. A port may have several lanes, with a bit of its strobe for each."""

    def __init__(self, bench, shape=DEVICE.activation_words):
        self.bench, self.words = bench, bench.rng.integers(0, 1 << 64, shape, np.uint64)

    def _addresses(self, strobe, addr):
        lanes, active = self.bench.width(strobe), self.bench.read(strobe)
        return {lane: self.bench.read(addr, lane, lanes) for lane in range(lanes) if active >> lane & 1}

    def serve_reads(self, strobe, addr, data, latency, banked=False):
        """Each word comes `latency` cycles after its strobe, for one cycle."""
        bench, on_the_way = self.bench, deque([0] * (latency - 1))
        lanes = bench.width(strobe)

        def serve():
            addresses = self._addresses(strobe, addr)
            if banked:
                check_banks(list(addresses.values()), addr)
            junk = random.randrange(len(self.words))
            on_the_way.append(self.words[[addresses.get(lane, junk) for lane in range(lanes)]])
            bench.drive(**{data: on_the_way.popleft()})

        bench.each_cycle(serve)

    def serve_writes(self, strobe, addr, data):
        def serve():
            addresses = self._addresses(strobe, addr)
            check_banks(list(addresses.values()), addr)
            for lane, address in addresses.items():
                self.words[address] = self.bench.read(data, lane, self.bench.width(strobe))

        self.bench.each_cycle(serve)
