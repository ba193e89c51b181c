from tb.common.bench import UNITS, bench_test
from zynnia.hardware.registers import Control, Status

REACTION = 3  # cycles within which the outputs follow an input
FAULTS = [
    ({"bus_fault_i": 1}, Status.BUS_ERROR),
    ({"range_fault_i": 1}, Status.OUT_OF_RANGE),
    ({"command_fault_i": 1}, Status.BAD_COMMAND),
    ({"control_i": Control.ABORT}, Status.ABORTED),
]
IDLE = {"units_rst_o": 1, "halt_o": 1}
RUNNING = {"units_rst_o": 0, "halt_o": 0}
DRAINING = {"units_rst_o": 0, "halt_o": 1}


async def after(bench, pulse, status, **outputs):
    await bench.pulse(**pulse)
    await bench.cycles(REACTION)
    bench.check(status_o=status, interrupt_o=bool(status & Status.DONE), **outputs)


@bench_test
async def runs_and_times_frames(bench):
    await after(bench, {}, 0, frames_o=0, cycles_o=0, **IDLE)
    for frames, length in enumerate((40, 7), 1):
        start = bench.cycle
        await after(bench, {"control_i": Control.START}, Status.BUSY, **RUNNING)
        await bench.cycles(length)
        cycles = bench.cycle - start + 1  # from the register write, a cycle before control_i, to the end
        await after(bench, {"finished_i": 1}, Status.DONE, frames_o=frames, cycles_o=cycles, **IDLE)
    await after(bench, {"control_i": Control.ACKNOWLEDGE}, 0, frames_o=2, cycles_o=cycles)


@bench_test
async def counts_the_cycles_in_which_each_unit_has_work(bench):
    for _ in range(2):  # a new frame starts from zero
        await after(bench, {"control_i": Control.START}, Status.BUSY, busy_cycles_o=0)
        for unit in UNITS:
            for pulse in ("started_i", "started_i", "done_i", "done_i"):  # two commands that overlap
                await bench.pulse(**{pulse: 1 << unit})
                await bench.cycles(unit + 1)
        await after(bench, {"finished_i": 1}, Status.DONE, busy_cycles_o=[3 * (unit + 2) for unit in UNITS])


@bench_test
async def a_fault_drains_the_bus_before_the_reset(bench):
    for pulse, flag in FAULTS:
        await after(bench, {"control_i": Control.START}, Status.BUSY, **RUNNING)
        await after(bench, pulse, Status.BUSY | flag, **DRAINING)
        await after(bench, {"finished_i": 1}, Status.BUSY | flag, **DRAINING)
        await after(bench, {"quiet_i": 1}, Status.DONE | flag, frames_o=0, **IDLE)
        await after(bench, {"control_i": Control.ACKNOWLEDGE}, flag)


@bench_test
async def faults_between_frames_are_ignored(bench):
    for pulse, _ in FAULTS:
        await after(bench, pulse, 0, **IDLE)


@bench_test
async def a_start_during_a_frame_is_only_flagged(bench):
    await after(bench, {"control_i": Control.START}, Status.BUSY)
    await after(bench, {"control_i": Control.START}, Status.BUSY | Status.START_WHILE_BUSY, **RUNNING)
    await after(bench, {"finished_i": 1}, Status.DONE | Status.START_WHILE_BUSY, frames_o=1)
    await after(bench, {"control_i": Control.START}, Status.BUSY)


@bench_test
async def a_queued_frame_follows_after_a_reset_of_the_units(bench):
    bench.expect([IDLE] * 2, "dequeue_o")
    await after(bench, {"control_i": Control.QUEUE}, Status.BUSY, **RUNNING)
    await after(bench, {"control_i": Control.QUEUE}, Status.BUSY | Status.QUEUED)
    await after(bench, {"finished_i": 1}, Status.BUSY | Status.DONE, frames_o=1, **RUNNING)
    await after(bench, {"control_i": Control.ACKNOWLEDGE}, Status.BUSY)
    await after(bench, {"finished_i": 1}, Status.DONE, frames_o=2, **IDLE)


@bench_test
async def only_one_frame_can_be_queued(bench):
    await after(bench, {"control_i": Control.START}, Status.BUSY)
    await after(bench, {"control_i": Control.QUEUE}, Status.BUSY | Status.QUEUED)
    await after(bench, {"control_i": Control.QUEUE}, Status.BUSY | Status.QUEUED | Status.START_WHILE_BUSY)


@bench_test
async def a_fault_drops_the_queued_frame(bench):
    bench.drive(quiet_i=1)  # the shortest drain
    bench.expect([], "dequeue_o")
    for pulse, flag in FAULTS:
        await after(bench, {"control_i": Control.START}, Status.BUSY)
        await after(bench, {"control_i": Control.QUEUE}, Status.BUSY | Status.QUEUED)
        await after(bench, pulse, Status.DONE | flag, **IDLE)
        await after(bench, {"control_i": Control.QUEUE}, Status.DONE | flag, **IDLE)
