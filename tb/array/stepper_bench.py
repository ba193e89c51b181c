import random
from itertools import product
from types import SimpleNamespace

from tb.common.bench import DEVICE, bench_test
from tb.common.fields import Fields, random_fields, unpack
from zynnia.hardware.commands import LIMITS, conv_record

CONV = conv_record(DEVICE)


def random_command():
    counts = {name: random.choice([0, 0, 1, 2]) for name in ("last_kx", "last_ky", "last_plane")}
    sizes = {name: random.randint(2, 8) for name in ("src_width", "src_height")}
    dilations = {name: random.randint(1, 3) for name in ("dilation_x", "dilation_y")}
    return random_fields(CONV, **counts, **sizes, **dilations)


def steps(fields, batch):
    c = SimpleNamespace(**fields)
    taps = list(product(range(c.last_ky + 1), range(c.last_kx + 1), range(c.last_plane + 1)))
    passes = list(product(range(1 + c.src_wide), range(1 + c.weights_wide)))  # 0 is a high digit, 1 a low one
    first_row = c.weights + 1 + unpack(LIMITS, c.limits)["leaky"]
    for (number, (low_src, low_weights)), (tap, (ky, kx, plane)) in product(enumerate(passes), enumerate(taps)):
        offset = ky * c.src_tap_row_step + kx * c.dilation_x + ((plane << c.src_wide) + low_src) * c.src_plane_pitch
        reads = [
            batch["used_i"] >> p & 1
            and 0 <= batch["x_i"][p] + kx * c.dilation_x < c.src_width
            and 0 <= batch["y_i"][p] + ky * c.dilation_y < c.src_height
            for p in range(DEVICE.pixels)
        ]
        row, row_step = divmod(low_weights * len(taps) + tap, 8 if c.diagonal else 1)
        yield {
            "weight_row_o": first_row + row,
            "row_step_o": row_step if c.diagonal else None,
            "diagonal_o": c.diagonal,
            "read_o": reads,
            "addr_o": [src + offset if read else None for src, read in zip(batch["src_i"], reads, strict=True)],
            "pad_o": [c.pad_low] * 8 if low_src else c.pad,
            "first_o": number == tap == 0,
            "shift_o": tap == 0 and number > 0 and low_src + low_weights > sum(passes[number - 1]),
            "last_o": (number, tap) == (len(passes) - 1, len(taps) - 1),
            "used_o": batch["used_i"],
            "group_start_o": batch["group_start_i"],
        }


class Drain:
    """Holds one group's scales, and takes a cycle for each word that it writes."""

    def __init__(self, bench, lengths):
        self.bench, self.lengths, self.free_at, self.holds_scales = bench, iter(lengths), 0, False

    def step(self):
        bench = self.bench
        if bench.read("scales_o"):
            assert not self.holds_scales, "scales came before the last ones were taken"
            self.holds_scales = True
        if bench.read("last_o"):
            assert bench.cycle >= self.free_at, "a batch ended before the last had left the drain"
            self.free_at = bench.cycle + next(self.lengths)
        taken = self.holds_scales and random.random() < 0.05
        self.holds_scales &= not taken
        bench.drive(scales_taken_i=taken)


@bench_test
async def steps_through_taps_and_digits(bench):
    batches, macs, scales, leaks, lengths = [], [], [], [], []
    for _ in range(40):
        fields = random_command()
        scales.append({"weight_row_o": fields["weights"], "diagonal_o": 0, "command_o": Fields(CONV, fields)})
        leaks += [{"weight_row_o": fields["weights"] + 1, "diagonal_o": 0}] * unpack(LIMITS, fields["limits"])["leaky"]
        for number in range(random.randint(1, 3)):
            used = random.randint(1, DEVICE.pixels)
            batch = {"command_i": CONV.pack(**fields), "used_i": (1 << used) - 1, "group_start_i": number == 0}
            batch["src_i"] = bench.rng.integers(0, DEVICE.activation_words, DEVICE.pixels)
            batch["x_i"], batch["y_i"] = bench.rng.integers(-2, 5, (2, DEVICE.pixels))
            batches.append(batch)
            macs += steps(fields, batch)
            lengths.append(used << fields["dst_wide"])
    bench.each_cycle(Drain(bench, lengths).step)
    bench.send(batches, "valid_i", "ready_o")
    for strobe, expected in (("mac_o", macs), ("scales_o", scales), ("leaks_o", leaks)):
        bench.expect(expected, strobe)


@bench_test
async def waits_only_for_the_drain(bench):
    batches, gaps, drain_cycles = [], [], 0
    for _ in range(60):
        planes, used, wide = random.randint(1, 8), random.randint(1, DEVICE.pixels), random.getrandbits(1)
        batches.append({"command_i": CONV.pack(last_plane=planes - 1, dst_wide=wide), "used_i": (1 << used) - 1})
        gaps.append(max(planes, drain_cycles))
        drain_cycles = used << wide
    bench.send(batches, "valid_i", "ready_o", stall=False)
    await bench.until_high("last_o")
    for gap in gaps[1:]:
        start = bench.cycle
        await bench.until_high("last_o")
        assert bench.cycle - start == gap, f"the batch that ends in cycle {bench.cycle} did not take {gap} cycles"
