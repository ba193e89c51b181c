import random
from collections import deque

from tb.common.bench import Script, bench_test
from tb.common.streams import stalls

DEPTH = 8  # the default


@bench_test
async def keeps_order_from_empty_to_full(bench):
    script, held, levels = Script(), deque(), set()
    for cycle, no_push, no_pop in zip(range(1500), stalls(), stalls(), strict=False):
        push, pop = not no_push and len(held) < DEPTH, not no_pop and bool(held)
        data = random.getrandbits(bench.width("data_i"))
        script.drive(cycle, push_i=push, pop_i=pop, data_i=data)
        script.expect(cycle, valid_o=bool(held), full_o=len(held) == DEPTH, data_o=held[0] if held else None)
        levels.add(len(held))
        if push:
            held.append(data)
        if pop:
            held.popleft()
    script.drive(cycle + 1, push_i=0, pop_i=0)
    assert levels == set(range(DEPTH + 1))
    await bench.play(script)
