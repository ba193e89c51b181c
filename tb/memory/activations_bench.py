import random

from tb.common.bench import DEVICE, Script, bench_test
from tb.common.memories import GATHER_LATENCY, READ_LATENCY
from tb.run import PARAMETERS

URGENT = PARAMETERS["activations"]["URGENT"]
SPELL = 60  # cycles for which one pool of addresses is written, while the other is gathered
STARVED = 3  # cycles in a row for which a writer is refused, before the readers stand aside
ASIDE = 2
PAUSE = 4  # between spells, since a gather that meets a write is undefined


def random_address(pool, bank=None):
    return random.choice(pool) * DEVICE.banks + (random.randrange(DEVICE.banks) if bank is None else bank)


def granted(requests, addresses, writers):
    """The first client in turn to ask for a bank has it. Clients are numbered writers first."""
    first = {}
    for client in (*range(URGENT), *range(writers, len(requests)), *range(URGENT, writers)):
        if requests[client]:
            first.setdefault(addresses[client] % DEVICE.banks, client)
    return [client in first.values() for client in range(len(requests))]


@bench_test
async def shares_banks_by_priority(bench):
    writers, readers = bench.width("write_i"), bench.width("read_i")
    rows = random.sample(range(DEVICE.activation_words // DEVICE.banks), 12)
    script, words, refusals, aside = Script(), {}, [0] * writers, 0
    for cycle in range(12 * SPELL):
        written, gathered = (rows[:6], rows[6:]) if cycle // SPELL % 2 else (rows[6:], rows[:6])
        requests = [random.random() < 0.7 and cycle % SPELL >= PAUSE for _ in range(writers + readers)]
        addresses = [random_address(written if client < writers else rows) for client in range(writers + readers)]
        heard = [request and (client < writers or not aside) for client, request in enumerate(requests)]
        grants, data = granted(heard, addresses, writers), [random.getrandbits(64) for _ in range(writers)]
        refusals = [count + 1 if requests[n] and not grants[n] else 0 for n, count in enumerate(refusals)]
        aside = aside - 1 if aside else ASIDE * (max(refusals[URGENT:]) >= STARVED)
        script.drive(cycle, write_i=requests[:writers], write_addr_i=addresses[:writers], write_data_i=data)
        script.drive(cycle, read_i=requests[writers:], read_addr_i=addresses[writers:])
        script.expect(cycle, write_grant_o=grants[:writers], read_grant_o=grants[writers:])
        reads = [words.get(address) if grant else None for grant, address in zip(grants, addresses, strict=True)]
        script.expect(cycle + READ_LATENCY, read_data_o=reads[writers:])
        words |= {addresses[client]: data[client] for client in range(writers) if grants[client]}

        lanes = [random.random() < 0.8 and cycle % SPELL >= PAUSE for _ in range(DEVICE.pixels)]
        banks = random.sample(range(DEVICE.banks), DEVICE.pixels)
        addresses = [random_address(gathered, bank if lane else None) for lane, bank in zip(lanes, banks, strict=True)]
        script.drive(cycle, gather_i=lanes, gather_addr_i=addresses)
        reads = [words.get(address) if lane else None for lane, address in zip(lanes, addresses, strict=True)]
        script.expect(cycle + GATHER_LATENCY, gather_data_o=reads)
    await bench.play(script)
