from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from zynnia.hardware.commands import Unit
from zynnia.hardware.devices import DEVICES
from zynnia.scheduler.tasks import Box, Space, Task, TaskList
from zynnia.scheduler.timeline import play

BOXES = st.builds(
    Box,
    st.just(Space.ACTIVATIONS),
    st.integers(0, 20),
    st.tuples(st.integers(1, 3), st.integers(1, 4)),
    st.tuples(st.integers(4, 9), st.just(1)),
)
UNITS = st.sampled_from([Unit.LOAD0, Unit.STORE, Unit.ARRAY, Unit.VECTOR])
ACCESSES = st.tuples(UNITS, st.integers(1, 500), st.lists(BOXES, max_size=2), st.lists(BOXES, max_size=2))


def words(boxes):
    return {int(address) for box in boxes for address in box.addresses().ravel()}


@given(st.lists(ACCESSES, min_size=2, max_size=14), st.sampled_from(list(DEVICES.values())))
def test_tasks_that_conflict_keep_their_order_and_no_others_wait(accesses, device):
    tasks = TaskList({Space.ACTIVATIONS: 64})
    for unit, cycles, reads, writes in accesses:
        tasks.add(Task(unit, "layer", {}, cycles), reads, writes)
    slots = {slot.number: slot for slot in play(tasks.tasks, device)}
    touched = [(words(reads), words(writes)) for _, _, reads, writes in accesses]
    for early, late in product(range(len(accesses)), repeat=2):
        (early_reads, early_writes), (late_reads, late_writes) = touched[early], touched[late]
        if early < late and (early_writes & (late_reads | late_writes) or early_reads & late_writes):
            assert slots[early].finish <= slots[late].start
        else:
            assert early not in tasks.tasks[late].after
