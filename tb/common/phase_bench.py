from cocotb.triggers import FallingEdge

from tb.common.bench import bench_test


@bench_test
async def marks_the_first_half_of_each_cycle(bench):
    for first_half in [1, 0] * 20:
        await FallingEdge(bench.dut.clk_fast_i)
        bench.check(clk_i=first_half, first_half_o=first_half)
