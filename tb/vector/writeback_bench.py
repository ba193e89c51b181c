import random

from tb.common.bench import DEVICE, bench_test
from tb.common.fields import random_values, stored_digits
from tb.common.streams import stalls
from zynnia.hardware.devices import LANES

RESULTS = 200


async def write_back(bench, wide, discard):
    pitch = random.randrange(DEVICE.activation_words)
    bench.drive(wide_i=wide, discard_i=discard, plane_pitch_i=pitch)
    addresses = bench.rng.integers(0, DEVICE.activation_words, RESULTS)
    results = random_values(bench.rng, (RESULTS, LANES), 8 << wide)
    expected = [
        {"addr_o": address + half * pitch, "data_o": digits}
        for address, values in zip(addresses, results, strict=True)
        for half, digits in enumerate(stored_digits(values, wide))
    ]
    monitor = bench.expect([] if discard else expected, "write_o", "grant_i")
    bench.grant("grant_i", "write_o")

    booked = given = 0
    filled = False  # results start only once the destinations have filled their queue
    for no_booking, no_result in zip(stalls(), stalls(), strict=False):
        await bench.middle
        if given == RESULTS:
            break
        assert bench.read("drained_o") == (not booked) or booked == given or discard
        filled |= not bench.read("dst_ready_o") or booked == RESULTS
        book = booked < RESULTS and not no_booking and bench.read("dst_ready_o")
        give = filled and given < booked and not no_result
        bench.drive(dst_valid_i=book, dst_i=addresses[booked % RESULTS], valid_i=give, values_i=results[given])
        booked, given = booked + book, given + give
    bench.drive(dst_valid_i=0, valid_i=0)
    await bench.until_high("drained_o")
    assert not monitor.expected, "drained_o came before the last write"


@bench_test
async def writes_bytes(bench):
    await write_back(bench, wide=False, discard=False)


@bench_test
async def writes_high_then_low_bytes(bench):
    await write_back(bench, wide=True, discard=False)


@bench_test
async def discards(bench):
    await write_back(bench, wide=False, discard=True)
