import random

from tb.common.bench import DEVICE, bench_test


def batches(pixels):
    """A batch closes when it is full, or when the next pixel is in one of its banks."""
    found = [[]]
    for pixel in pixels:
        banks = [other["src_i"] % DEVICE.banks for other in found[-1]]
        if len(banks) == DEVICE.pixels or pixel["src_i"] % DEVICE.banks in banks:
            found.append([])
        found[-1].append(pixel)
    return found


@bench_test
async def batches_are_as_full_as_the_banks_allow(bench):
    sent, expected = [], []
    for _ in range(60):
        command, start, x, y = (random.getrandbits(bench.width(f"{name}_i")) for name in ("command", "src", "x", "y"))
        stride, count = random.choice([1, 1, 2, 3, 4, 8]), random.randint(1, 3 * DEVICE.pixels)
        pixels = [
            {
                "command_i": command,
                "src_i": start + n * stride,
                "x_i": x + n,
                "y_i": y - n,
                "group_end_i": n == count - 1,
            }
            for n in range(count)
        ]
        sent += pixels
        for number, batch in enumerate(batches(pixels)):
            spare = [None] * (DEVICE.pixels - len(batch))
            lanes = {f"{name}_o": [pixel[f"{name}_i"] for pixel in batch] + spare for name in ("src", "x", "y")}
            expected.append(
                {"used_o": (1 << len(batch)) - 1, "group_start_o": number == 0, "command_o": command} | lanes
            )
    bench.toggle("ready_i")
    bench.send(sent, "valid_i", "ready_o")
    bench.expect(expected, "valid_o", "ready_i")
