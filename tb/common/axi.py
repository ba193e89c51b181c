"""Memory behind the engine's AXI3 masters, and the host on its register port.

cocotbext-axi's own memory takes only a whole AXI4 bus, so this one is built on its channels.
"""

import logging
import random

import cocotb
import numpy as np
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp
from cocotbext.axi.stream import define_stream

from tb.common.streams import SEED, stalls
from zynnia.hardware.devices import WORD_BYTES

PAGE_BYTES = 4096
CHANNELS = {  # the signals that every master has, then those that only some have
    "ar": (["araddr", "arlen", "arvalid", "arready"], ["arsize", "arburst"]),
    "r": (["rdata", "rresp", "rvalid"], ["rlast", "rready"]),
    "aw": (["awaddr", "awlen", "awvalid", "awready"], ["awsize", "awburst"]),
    "w": (["wdata", "wlast", "wvalid", "wready"], ["wstrb"]),
    "b": (["bresp", "bvalid"], ["bready"]),
}


def check_held_until_taken(bench, valid, ready, payload):
    """AXI's rule that an offer neither changes nor goes away."""
    offer = None

    def check():
        nonlocal offer
        now = bench.sample([valid, *payload]) if offer or bench.read(valid) else None
        assert offer in (None, now), f"cycle {bench.cycle}: {offer} became {now} before {ready} (SEED={SEED})"
        offer = now if now and not bench.read(ready) else None

    bench.each_cycle(check)


class AxiMemory:
    """Random bytes from `base` on. Every channel stalls at random, and the words in `broken` answer SLVERR."""

    def __init__(self, bench, size, base=0x9000_0000):
        self.bench, self.base = bench, base
        self.data = bench.rng.integers(0, 256, size, np.uint8)
        self.broken = set()
        self.bursts = []  # the address and beats of each one so far
        self.channels = []

    def _channel(self, prefix, name):
        bench, (signals, optional) = self.bench, CHANNELS[name]
        bus, transaction, source, sink, _ = define_stream(name, list(signals), optional)
        answers = name in ("r", "b")
        channel = (source if answers else sink)(bus.from_prefix(bench.dut, prefix), bench.dut.clk_i)
        channel.log.setLevel(logging.WARNING)
        channel.set_pause_generator(stalls())
        if not answers:
            *payload, valid, ready = (f"{prefix}_{signal}" for signal in signals)
            check_held_until_taken(bench, valid, ready, payload)
        self.channels.append(channel)
        return channel, transaction

    async def _burst(self, channel, name):
        """The addresses of the next burst's beats."""
        request = await channel.recv()
        address, beats = int(getattr(request, f"{name}addr")), int(getattr(request, f"{name}len")) + 1
        burst, size = f"the burst of {beats} at {address:#x}", beats * WORD_BYTES
        assert address % WORD_BYTES == 0 and address % PAGE_BYTES + size <= PAGE_BYTES, f"{burst} is not legal"
        assert 0 <= address - self.base <= len(self.data) - size, f"{burst} is outside the memory"
        if hasattr(channel.bus, f"{name}size"):
            kind = int(getattr(request, f"{name}size")), int(getattr(request, f"{name}burst"))
            assert kind == (3, 1), f"{burst} is not of incrementing whole words"
        self.bursts.append((address, beats))
        self.bench.note_progress()
        return range(address, address + size, WORD_BYTES)

    def _response(self, addresses):
        return AxiResp.OKAY if self.broken.isdisjoint(addresses) else AxiResp.SLVERR

    def serve_reads(self, prefix):
        (requests, _), (beats, beat) = self._channel(prefix, "ar"), self._channel(prefix, "r")

        async def serve():
            while True:
                addresses = await self._burst(requests, "ar")
                for address in addresses:
                    word = int(self.data.view(np.uint64)[(address - self.base) // WORD_BYTES])
                    await beats.send(beat(rdata=word, rresp=self._response([address]), rlast=address == addresses[-1]))

        cocotb.start_soon(serve())
        return self

    def serve_writes(self, prefix):
        (requests, _), (beats, _), (responses, response) = (self._channel(prefix, name) for name in ("aw", "w", "b"))

        async def serve():
            while True:
                addresses, words = await self._burst(requests, "aw"), []
                for address in addresses:
                    beat = await beats.recv()
                    assert beat.wdata.is_resolvable, f"wdata for {address:#x} is {beat.wdata} (SEED={SEED})"
                    assert int(beat.wlast) == (address == addresses[-1]), f"wlast is wrong at {address:#x}"
                    assert not hasattr(beats.bus, "wstrb") or beat.wstrb == 0xFF
                    words.append(int(beat.wdata))
                # The data lands late, so that whatever does not wait for the response reads stale bytes.
                await self.bench.cycles(random.choice([1, 1, 1, 20]))
                self.data.view(np.uint64)[(np.array(addresses) - self.base) // WORD_BYTES] = words
                await responses.send(response(bresp=self._response(addresses)))

        cocotb.start_soon(serve())
        return self

    def owes_nothing(self):
        """Whether every beat and response that was asked for has gone over the bus."""
        return all(channel.empty() and not int(channel.valid.value) for channel in self.channels)


def register_master(bench):
    logging.getLogger(f"cocotb.{bench.dut._name}.s_axi").setLevel(logging.WARNING)
    master = AxiLiteMaster(AxiLiteBus.from_prefix(bench.dut, "s_axi"), bench.dut.clk_i)
    write, read = master.write_if, master.read_if
    for channel in (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel):
        channel.set_pause_generator(stalls())
    check_held_until_taken(bench, "s_axi_bvalid", "s_axi_bready", ["s_axi_bresp"])
    check_held_until_taken(bench, "s_axi_rvalid", "s_axi_rready", ["s_axi_rdata", "s_axi_rresp"])
    return master
