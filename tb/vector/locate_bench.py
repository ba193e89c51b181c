import random

from tb.common.bench import Script, bench_test
from tb.common.streams import stalls

LATENCY = 3  # in enabled cycles


def coordinate(last):
    return random.choice([-2048, -1, 0, last, last + 1, 2047, *random.choices(range(last + 1), k=4)])


@bench_test
async def clamps_or_skips_pixels_outside_the_tile(bench):
    for clamp, last_x, last_y in [(0, 5, 3), (1, 5, 3), (0, 0, 2046), (1, 2046, 0), (0, 1000, 700), (1, 700, 1000)]:
        pitch = random.getrandbits(bench.width("row_pitch_i"))
        bench.drive(clamp_i=clamp, last_x_i=last_x, last_y_i=last_y, row_pitch_i=pitch)
        script, taken, last_read = Script(), [], None
        x = y = base = 0
        for cycle, stalled in zip(range(200), stalls(), strict=False):
            # Each often stays as it was, so that a word is read again, or nearly so.
            x, y = (random.choice([old, coordinate(last)]) for old, last in ((x, last_x), (y, last_y)))
            base, used = random.choice([base, random.getrandbits(bench.width("base_i"))]), random.random() < 0.8
            script.drive(cycle, enable_i=not stalled, used_i=used, base_i=base, x_i=x, y_i=y)
            if len(taken) >= LATENCY:
                script.expect(cycle, **taken[-LATENCY])
            column, row = max(0, min(x, last_x)), max(0, min(y, last_y))
            read = used and (clamp or (column, row) == (x, y))
            if not stalled:
                place = row, base + column
                again = place == last_read if read and taken else None
                taken.append(
                    {"read_o": read, "addr_o": base + row * pitch + column if read else None, "again_o": again}
                )
                last_read = place if read else None
        await bench.play(script)
