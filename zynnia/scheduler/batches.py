"""How the array's batches of pixels fall on a rectangle, and the layouts and bands that waste fewest."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import cache

from zynnia.hardware.devices import LANES, Device
from zynnia.ir import ops
from zynnia.scheduler.balance import is_depthwise
from zynnia.scheduler.footprints import split

TRIAL_ROWS = 6
WIDEST_TUNED = 64  # on longer rows, a short batch at each row's end hardly counts
WORTH = 1.03  # the least ratio of batches that is worth a longer row or a further band
SMALLEST_BAND = 20  # pixels


@cache
def batch_sizes(height: int, width: int, stride: int, row_step: int, device: Device) -> dict[int, int]:
    """How many batches of each size zy_batcher makes of a rectangle."""
    sizes: Counter[int] = Counter()
    used = count = 0
    for y in range(height):
        for x in range(width):
            bank = 1 << (y * row_step + x * stride) % device.banks
            if count == device.pixels or used & bank:
                sizes[count] += 1
                used = count = 0
            used, count = used | bank, count + 1
    sizes[count] += 1
    return sizes


def full_batch(stride: int, device: Device) -> int:
    """Along a row, an even stride reaches only some of the banks."""
    return min(device.pixels, device.banks // math.gcd(device.banks, stride))


@cache
def wrap_waste(width: int, stride: int, row_step: int, device: Device) -> float:
    """Batches, over those that there would be if none ended early at the end of a row."""
    if width > WIDEST_TUNED:
        return 1.0
    batches = sum(batch_sizes(TRIAL_ROWS, width, stride, row_step, device).values())
    return batches / math.ceil(TRIAL_ROWS * width / full_batch(stride, device))


def stacked_rows(op: ops.Conv, device: Device) -> int:
    """A depthwise step uses only eight outputs, so the others can make the rows below."""
    window = op.window
    stacks = is_depthwise(op) and window.dilation[0] == 1 and window.stride[0] <= 2 and window.kernel[0] <= 32
    return device.outputs // LANES if stacks else 1


@dataclass(frozen=True)
class Reader:
    """The array layer that a store's row pitch should suit."""

    device: Device
    row_stride: int
    window: ops.Window
    whole: tuple[int, int]  # the widths of its input and output

    @cache  # noqa: B019  (few readers, and small)
    def best_pitch(self, width: int, odd: bool) -> int:
        """The shortest with which batches run on from row to row without two pixels meeting in a bank."""
        stride, best, fewest = self.window.stride[1], width | odd, None
        outputs = self.whole[1] if width == self.whole[0] else max(1, (width - self.window.reach(1)) // stride + 1)
        for pitch in range(best, best + 2 + width // 4, 1 + odd) if width <= WIDEST_TUNED else ():
            step = pitch * self.row_stride % self.device.banks
            batches = sum(batch_sizes(TRIAL_ROWS, outputs, stride, step, self.device).values())
            if fewest is None or batches * (WORTH + (pitch - best) / width / 4) < fewest:
                best, fewest = pitch, batches
        return best


def handover_bands(rows: range, width: int, device: Device) -> list[range]:
    """A few bands, so that the array can start on the first while the vector unit makes the rest."""

    def batches(bands: list[range]) -> int:
        return sum(-(-len(band) * width // device.pixels) for band in bands)

    choices = (split(rows, count) for count in (4, 3, 2) if len(rows) // count * width >= SMALLEST_BAND)
    return next((bands for bands in choices if batches(bands) <= batches([rows]) * WORTH * 1.01), [rows])
