import random

from cocotbext.axi import AxiResp

from tb.common.axi import register_master
from tb.common.bench import DEVICE, UNITS, bench_test
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.registers import ALIGNMENT, IDENTITY, Control, Region, Register, Status

BASES = [Register.REGION_BASE + 4 * region for region in Region]
SIZES = [Register.REGION_BYTES + 4 * region for region in Region]
QUEUED = {Register.NEXT_INPUT_BASE: BASES[Region.INPUT], Register.NEXT_OUTPUT_BASE: BASES[Region.OUTPUT]}
MULTIPLES = {  # of which each setting is one
    **dict.fromkeys([Register.COMMAND_BASE, *BASES, *QUEUED], ALIGNMENT),
    **dict.fromkeys(SIZES, WORD_BYTES),
    Register.COMMAND_WORDS: 1,
}
OFFSETS = range(0, 256, 4)


class Host:
    """The register port, beside what each register should hold."""

    def __init__(self, bench):
        self.bench, self.master = bench, register_master(bench)
        self.values = dict.fromkeys(OFFSETS, 0) | {Register.IDENTITY: IDENTITY, Register.CONFIG: DEVICE.signature}

    def show_status(self, status):
        self.bench.drive(status_i=status)
        self.values[Register.STATUS] = status

    async def write(self, offset, data, response=AxiResp.OKAY):
        assert (await self.master.write(offset, data)).resp == response, f"the response to a write to {offset:#x}"
        register = offset - offset % 4
        if response == AxiResp.OKAY and register in MULTIPLES:
            stored = bytearray(self.values[register].to_bytes(4, "little"))
            stored[offset % 4 : offset % 4 + len(data)] = data
            self.values[register] = int.from_bytes(stored, "little") & -MULTIPLES[register]

    async def write_settings(self, locked=()):
        for offset in MULTIPLES:
            await self.write(offset, random.randbytes(4), AxiResp.SLVERR if offset in locked else AxiResp.OKAY)

    async def check(self):
        values = self.values
        for offset, word in zip(OFFSETS, await self.master.read_dwords(0, len(OFFSETS)), strict=True):
            assert word == values[offset], f"register {offset:#x} is {word:#x}, expected {values[offset]:#x}"
        self.bench.check(command_base_o=values[Register.COMMAND_BASE], command_words_o=values[Register.COMMAND_WORDS])
        self.bench.check(region_base_o=[values[at] for at in BASES], region_bytes_o=[values[at] for at in SIZES])


@bench_test
async def shows_its_identity_and_counters(bench):
    host, counters = Host(bench), [random.getrandbits(32) for _ in range(2 + len(UNITS))]
    bench.drive(cycles_i=counters[0], frames_i=counters[1], busy_cycles_i=counters[2:])
    offsets = [Register.CYCLES, Register.FRAMES, *(Register.BUSY_CYCLES + 4 * unit for unit in UNITS)]
    host.values |= dict(zip(offsets, counters, strict=True))
    host.show_status(0xA5)
    await host.check()


@bench_test
async def only_settings_can_be_written(bench):
    host = Host(bench)
    bench.expect([], "control_o")
    for offset in OFFSETS:
        if offset != Register.CONTROL:
            await host.write(offset, random.randbytes(4))
    await host.check()
    for offset in MULTIPLES:
        await host.write(offset + random.randrange(3), random.randbytes(random.randint(1, 2)))
    await host.check()


@bench_test
async def a_write_to_control_is_one_pulse(bench):
    host = Host(bench)
    bench.expect([{"control_o": bit} for bit in Control] * 2, "control_o")
    for status in (0, Status.BUSY | Status.QUEUED):
        host.show_status(status)
        await host.write(Register.CONTROL + 1, b"\xff\xff\xff")
        for bit in Control:
            await host.write(Register.CONTROL, bytes([bit]))
    await host.check()


@bench_test
async def settings_in_use_are_locked(bench):
    host = Host(bench)
    for status, locked in (
        (0, ()),
        (Status.BUSY, set(MULTIPLES) - set(QUEUED)),
        (Status.BUSY | Status.QUEUED, MULTIPLES),
    ):
        host.show_status(status)
        await host.write_settings(locked)
        await host.check()


@bench_test
async def a_queued_frame_brings_its_own_buffers(bench):
    host = Host(bench)
    await host.write_settings()
    await bench.pulse(dequeue_i=1)
    host.values |= {current: host.values[queued] for queued, current in QUEUED.items()}
    await host.check()


@bench_test
async def writes_each_byte_alone(bench):
    host = Host(bench)
    for byte in range(4):
        await host.write(Register.COMMAND_WORDS + byte, bytes([random.randint(1, 255)]))
        await host.check()
