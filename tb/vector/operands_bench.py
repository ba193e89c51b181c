import random

from tb.common.bench import DEVICE, bench_test
from tb.common.fields import random_fields
from tb.common.memories import READ_LATENCY, Buffer
from zynnia.hardware.commands import operand_record

OPERAND = operand_record(DEVICE)
NO_STEP = {"tag_i": 0, "used_i": 0}


def word(buffer, operand, clamp, step, n):
    x, y = step["x_i"][n], step["y_i"][n]
    column, row = max(0, min(x, operand["last_x"])), max(0, min(y, operand["last_y"]))
    if step["used_i"][n] and (clamp or (column, row) == (x, y)):
        return buffer.words[(step["base_i"][n] + row * operand["row_pitch"] + column) % len(buffer.words)]
    padding = operand["zero"] & 0xFF ^ 0x80 if step["low_half_i"] else operand["zero"] >> 8
    return int.from_bytes([padding] * 8, "little")


@bench_test
async def pairs_words_however_their_banks_are_granted(bench):
    buffer, rng = Buffer(bench), bench.rng
    bench.grant("grant_i", "read_o")
    buffer.serve_reads("grant_i", "addr_o", "data_i", READ_LATENCY)
    monitor = bench.expect([], "tag_o")
    for clamp in (0, 1, 0):
        operands = [random_fields(OPERAND, last_x=random.randint(3, 6), last_y=random.randint(3, 6)) for _ in range(2)]
        bench.drive(operands_i=[OPERAND.pack(**operand) for operand in operands], clamp_i=clamp)
        steps = []
        for _ in range(200):
            step = {"tag_i": random.randint(1, 255), "used_i": rng.random(2) < 0.8, "low_half_i": random.getrandbits(1)}
            step |= {"base_i": rng.integers(0, len(buffer.words), 2), "x_i": rng.integers(-1, 7, 2)}
            step["y_i"] = rng.integers(-1, 7, 2)
            words = [word(buffer, operand, clamp, step, n) for n, operand in enumerate(operands)]
            monitor.expected.append({"tag_o": step["tag_i"], "words_o": words})
            steps += [step] + [NO_STEP] * random.choice([0, 0, 0, 1])
        bench.send([*steps, NO_STEP], ready="advance_o")
        await bench.finish()


@bench_test
async def keeps_one_word_while_it_waits_for_the_other(bench):
    """Two words in one bank are never granted together."""
    bench.each_cycle(lambda: bench.drive(grant_i=bench.read("read_o") & -bench.read("read_o")), bench.middle)
    bench.drive(clamp_i=1)
    steps = [{"tag_i": n, "used_i": 3, "base_i": [n, n + DEVICE.banks]} for n in range(1, 20)]
    bench.expect([{"tag_o": step["tag_i"]} for step in steps], "tag_o")
    bench.send([*steps, NO_STEP], ready="advance_o")
