import random
from itertools import product
from types import SimpleNamespace

from tb.common.bench import DEVICE, bench_test
from tb.common.fields import Fields, random_fields
from zynnia.hardware.commands import conv_record

CONV = conv_record(DEVICE)
COUNTERS = {"src": None, "dst": None, "last_group": None}  # fields that the walker may use up


def pixels(fields):
    c = SimpleNamespace(**fields)
    for group, y, x in product(range(c.last_group + 1), range(c.last_y + 1), range(c.last_x + 1)):
        yield {
            "src_o": c.src + group * c.src_group_step + y * c.src_row_step + x * c.stride_x,
            "dst_o": c.dst + group * c.dst_group_step + y * c.dst_row_pitch + x,
            "x_o": c.src_x + x * c.stride_x,
            "y_o": c.src_y + y * c.stride_y,
            "group_end_o": (y, x) == (c.last_y, c.last_x),
            "command_end_o": (group, y, x) == (c.last_group, c.last_y, c.last_x),
            "words_o": c.last_words if (y == c.last_y if c.diagonal else group == c.last_group) else c.words,
            "command_o": Fields(CONV, fields | COUNTERS | {"weights": c.weights + group * c.group_rows}),
        }


@bench_test
async def walks_rows_then_groups(bench):
    commands = [
        random_fields(CONV, **{name: random.choice([0, 1, 2, 4]) for name in ("last_x", "last_y", "last_group")})
        for _ in range(30)
    ]
    bench.toggle("ready_i")
    bench.send([{"command_i": CONV.pack(**fields)} for fields in commands], "command_valid_i", "command_ready_o")
    bench.expect([pixel for fields in commands for pixel in pixels(fields)], "valid_o", "ready_i")
