import random
from itertools import product

from tb.common.bench import DEVICE, bench_test
from zynnia.hardware.devices import WORD_BYTES


@bench_test
async def every_pixel_size_at_every_alignment(bench):
    rows, beats, expected = [], [], []
    for size, first, words in product(range(1, WORD_BYTES + 1), range(WORD_BYTES), (1, 2, 9)):
        address, unsigned, tag = random.randrange(DEVICE.activation_words), random.getrandbits(1), random.getrandbits(2)
        data = bench.rng.integers(0, 256, (-(-(first + words * size) // WORD_BYTES), WORD_BYTES))
        row = {"addr": address, "last_word": words - 1, "first_byte": first, "last_pixel_byte": size - 1}
        rows.append({f"row_{name}_i": value for name, value in (row | {"unsigned": unsigned, "tag": tag}).items()})
        beats += [{"beat_i": beat} for beat in data]
        for n, pixel in enumerate(data.ravel()[first:][: words * size].reshape(words, size) - 128 * unsigned):
            word = [*pixel, *[None] * (WORD_BYTES - size)]
            expected.append({"addr_o": address + n, "word_o": word, "row_end_o": n == words - 1, "tag_o": tag})
    bench.toggle("ready_i")
    bench.send(rows, "row_valid_i", "row_ready_o")
    bench.send(beats, "beat_valid_i", "beat_ready_o")
    bench.expect(expected, "valid_o", "ready_i")
