"""The widths that define the engine's arithmetic."""

SUM_BITS = 40  # accumulators and biases
HEADROOM_BITS = 16  # a sum moves left by this much before its own right shift
SHIFT_BITS = 6
SHIFTED_BITS = 25  # a shifted sum saturates to a DSP48E1's wide operand
MULTIPLIER_BITS = 18  # signed
PRODUCT_SHIFT = 21  # fraction bits that the product loses, rounding half up
POSITION_FRACTION_BITS = 24  # of a sampling position in a resize
BLEND_FRACTION_BITS = 11  # of those, the ones that weigh neighbours
BLEND_WEIGHT_BITS = 24  # signed
TABLE_SEGMENTS = 256
