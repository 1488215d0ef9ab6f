import pytest

from tests.faults.rail_bed import open_bed

PATIENCE = 4.0


@pytest.fixture(scope="package")
def serial_bed(tmp_path_factory):
    with open_bed("serial", tmp_path_factory.mktemp("bed"), PATIENCE) as bed:
        yield bed


@pytest.fixture
def bed(serial_bed):
    """One stack takes the faults of all tests. Each finds it whole, reset and forgetful."""
    for node in serial_bed.stack.plans.keys() - serial_bed.stack.processes.keys():
        serial_bed.restart(node)
    assert serial_bed.result(serial_bed.send("sequencer", distance=1)).episode.success
    serial_bed.reset()
    serial_bed.until_still()
    serial_bed.forget()
    return serial_bed
