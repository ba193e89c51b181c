"""The CRC that ends every record of the command list, and that the dispatcher tests before a command runs."""

from functools import cache

CHECK_BITS = 12
POLYNOMIAL = 0xF01  # x^12 + x^11 + x^3 + x^2 + x + 1, for bits taken from the lowest up
START = (1 << CHECK_BITS) - 1  # so that zeroed memory fails


@cache
def check_taps(length: int) -> tuple[int, ...]:
    """For each bit of the remainder, the mask of the message's bits whose parity it is."""
    taps = [0] * CHECK_BITS
    for place in range(length):
        feedback = taps[0] ^ 1 << place
        taps = [tap ^ feedback * (POLYNOMIAL >> n & 1) for n, tap in enumerate([*taps[1:], 0])]
    return tuple(taps)


def remainder(message: int, length: int) -> int:
    """Zero for a message that ends in its own check bits."""
    message ^= START
    return sum(((message & tap).bit_count() & 1) << n for n, tap in enumerate(check_taps(length)))
