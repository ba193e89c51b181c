"""Samples a module's cover points into cocotb-coverage's database."""

from functools import cache

from cocotb_coverage.coverage import CoverPoint, coverage_db

from tb.coverage.points import POINTS

DATABASE = "functional.yml"


class Ports:
    def __init__(self, bench):
        self._read = bench.read

    def __getattr__(self, port):
        return self._read(port)


def label(value):
    """Flags and enums as the numbers that the ports carry."""
    if isinstance(value, tuple):
        return ", ".join(map(label, value))
    return value if isinstance(value, str) else str(int(value))


@cache
def counters(module):
    def counter(name, point):
        return CoverPoint(f"{module}.{name}", xf=label, bins=list(map(label, point.bins)))(lambda value: None)

    return [(point, counter(name, point)) for name, point in POINTS.get(module, {}).items()]


def sample_points(bench):
    ports, points = Ports(bench), counters(bench.dut._name.removeprefix("zy_"))

    def sample():
        for point, count in points:
            if all(map(bench.read, point.strobes.split())):
                count(point.value(ports))

    bench.each_cycle(sample)


def save_points():
    coverage_db.export_to_yaml(DATABASE)
