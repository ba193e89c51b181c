import random
from itertools import product
from types import SimpleNamespace

from tb.common.bench import DEVICE, bench_test
from tb.common.fields import Fields, random_fields, unpack
from zynnia.hardware.commands import LIMITS, Mode, operand_record, vector_record
from zynnia.hardware.numbers import BLEND_FRACTION_BITS, POSITION_FRACTION_BITS

VECTOR, OPERAND = vector_record(DEVICE), operand_record(DEVICE)
ONE = 1 << BLEND_FRACTION_BITS
WEIGHT_STEPS = 5
LINE_MODES = (Mode.CONV3X3, Mode.MAX3X3)  # these walk their input
KINDS = ("scales_o", "weights_o", "tap_o")


def random_command(mode):
    lines, windowed = mode in LINE_MODES, mode in (Mode.SUM, Mode.MAX, Mode.BILINEAR, Mode.ARGMAX)
    operands = {name: OPERAND.pack(**random_fields(OPERAND, wide=not lines and random.random() < 0.3)) for name in "ab"}
    kernel = {name: random.choice([0, 1, 2, 4]) * windowed for name in ("last_kx", "last_ky")}
    sizes = {"last_x": random.randint(0, 2) + 2 * lines * random.randint(1, 2), "last_y": random.randint(lines, 2)}
    return random_fields(VECTOR, mode=mode, last_plane=random.randint(0, 2), **operands, **kernel, **sizes)


def kind(name):
    return {other: other == name for other in KINDS}


def constant_steps(c, plane):
    count = WEIGHT_STEPS + (8 if unpack(LIMITS, c.limits)["leaky"] else 4)
    for step in range(count):
        address = c.constants + 2 * (plane * count + step)
        place = {"used_o": 3, "base_o": [address, address + 1], "x_o": 0, "y_o": 0, "low_half_o": 0}
        yield kind("scales_o" if step < count - WEIGHT_STEPS else "weights_o") | place


def pixel_steps(c, plane, row, column, emits):
    a, b = operands = [SimpleNamespace(**unpack(OPERAND, operand)) for operand in (c.a, c.b)]
    lines, two_tensors = c.mode in LINE_MODES, c.mode in (Mode.ADD, Mode.PRODUCT)
    positions = c.x_start + column * c.x_step, c.y_start + row * c.y_step
    (x, x_fraction), (y, y_fraction) = (
        divmod(p >> POSITION_FRACTION_BITS - BLEND_FRACTION_BITS, ONE) for p in positions
    )
    taps = list(product(range(c.last_ky + 1), range(0, c.last_kx + 1, 2)))
    halves = range(1 + (a.wide or b.wide))
    for (ky, kx), half in product(taps, halves):
        wanted = not lines or row == 0 or c.skip_rows, lines or two_tensors or kx < c.last_kx
        yield kind("tap_o") | {
            "used_o": [want and half <= operand.wide for want, operand in zip(wanted, operands, strict=True)],
            "base_o": [operand.base + ((plane << operand.wide) + half) * operand.plane_pitch for operand in operands],
            "x_o": [x + kx, x + kx + (not lines and not two_tensors)],
            "y_o": [y + ky, y + ky + lines],
            "low_half_o": half,
            "first_o": (ky, kx) == taps[0],
            "last_o": (ky, kx) == taps[-1] and half == halves[-1] and emits,
            "row_start_o": column == 0,
            "first_row_o": row == 0,
            "x_fraction_o": x_fraction,
            "y_weight_o": y_fraction if ky % 2 else ONE - y_fraction,
        }


def walk(fields):
    """A command's steps and its destinations."""
    c, steps, destinations = SimpleNamespace(**fields), [], []
    lines = c.mode in LINE_MODES
    rows = range(lines, c.last_y + 1)  # those that give results
    columns = range(2, c.last_x + 1, 1 + c.skip_columns) if lines else range(c.last_x + 1)
    for plane in range(c.last_plane + 1):
        steps += constant_steps(c, plane) if c.mode == Mode.CONV3X3 else []
        for row, column in product(range(c.last_y + 1), range(c.last_x + 1)):
            steps += pixel_steps(c, plane, row, column, row in rows and column in columns)
        start = c.dst + (plane << c.dst_wide) * c.dst_plane_pitch
        for y, x in product(range(len(rows)), range(len(columns))):
            destinations.append({"dst_o": start + y * c.dst_row_pitch + x * c.dst_x_step})
    return steps, destinations


@bench_test
async def walks_every_mode(bench):
    commands = [random_command(mode) for mode in [*Mode, Mode.CONV3X3] * 4]
    walks = list(map(walk, commands))
    for port in ("advance_i", "dst_ready_i", "drained_i"):
        bench.toggle(port)
    bench.send([{"command_i": VECTOR.pack(**fields)} for fields in commands], "command_valid_i", "command_ready_o")
    steps = [step for steps, _ in walks for step in steps]
    bench.expect(steps, when=lambda: bench.read("advance_i") and any(map(bench.read, KINDS)), name="step")
    bench.expect([dst | {"dst_ready_i": 1} for _, destinations in walks for dst in destinations], "dst_valid_o")
    bench.expect([{"command_o": Fields(VECTOR, fields)} for fields in commands], "done_o")


@bench_test
async def is_done_only_once_drained(bench):
    bench.drive(advance_i=1, dst_ready_i=1)
    done = bench.expect([], "done_o")
    bench.send([{"command_i": VECTOR.pack(mode=Mode.ADD)}], "command_valid_i", "command_ready_o")
    await bench.finish()
    bench.check(command_ready_o=0)
    done.expected.append({})
    bench.drive(drained_i=1)
