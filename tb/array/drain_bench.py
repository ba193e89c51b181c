import random

from tb.common.bench import DEVICE, Script, bench_test
from tb.common.fields import stored_digits
from tb.common.sums import RandomStage, load_random_tables
from zynnia.hardware.devices import LANES

PLANES = DEVICE.outputs // LANES
TAKING_CYCLES = 2  # from a group's first batch until the next group's settings may come
HEAD_START = 200  # in which the destinations fill their queue


def writes(pixel, values, wide, pitch, step):
    for half, digits in enumerate(stored_digits(values, wide)):
        written = [pixel["pixel_planes_i"] >> plane & 1 for plane in range(PLANES)]
        starts = [pixel["pixel_dst_i"] + plane * step + half * pitch for plane in range(PLANES)]
        yield {
            "write_o": written,
            "addr_o": [start if wanted else None for start, wanted in zip(starts, written, strict=True)],
            "data_o": [digit if written[n // LANES] else None for n, digit in enumerate(digits)],
            "done_o": pixel["pixel_last_i"] and half == wide,
        }


@bench_test
async def writes_golden_values_pixel_by_pixel(bench):
    script, pixels, expected, tables = Script(), [], [], await load_random_tables(bench)
    cycle, settings_cycle = HEAD_START, 0
    for _ in range(24):
        wide, (pitch, step) = random.getrandbits(1), random.sample(range(DEVICE.activation_words), 2)
        stage = RandomStage(bench.rng, DEVICE.outputs, 8 << wide, tables)
        script.pulse(
            settings_cycle, "settings_i", limits_i=stage.limits, wide_i=wide, plane_pitch_i=pitch, word_step_i=step
        )
        script.pulse(settings_cycle + 1, "scales_i", row_i=stage.scales)
        script.pulse(settings_cycle + 2, "leaks_i", row_i=stage.leaks)
        cycle = max(cycle, settings_cycle + 3)
        settings_cycle = cycle + TAKING_CYCLES
        for batch in range(random.randint(1, 3)):
            used, (sums, values) = random.randint(1, DEVICE.pixels), stage.sample(DEVICE.pixels)
            script.pulse(cycle, "batch_i", group_start_i=batch == 0, used_i=(1 << used) - 1, sums_i=sums)
            script.expect(cycle + 1, scales_taken_o=batch == 0)
            cycle += (used << wide) + random.choice([0, 0, 0, 3])
            for p in range(used):
                planes = (1 << random.randint(1, PLANES)) - 1
                pixel = {"pixel_dst_i": random.randrange(DEVICE.activation_words), "pixel_planes_i": planes}
                pixels.append(pixel | {"pixel_last_i": random.random() < 0.2})
                expected += writes(pixels[-1], values[p], wide, pitch, step)
    bench.send(pixels, "pixel_valid_i", "pixel_ready_o", stall=False)
    bench.expect(expected, when=lambda: bench.read("write_o") or bench.read("done_o"), name="write")
    await bench.play(script)
