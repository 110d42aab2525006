import pytest

from tests.faults import nemesis
from tests.faults.run import Run


@pytest.mark.both_databases
@pytest.mark.timeout(900)
async def test_every_fault_once_loses_repeats_and_reorders_nothing(pytestconfig, tmp_path):
    database = pytestconfig.getoption("database")
    faults = [fault.__name__ for _, fault in nemesis.deck(database)]

    report = await Run(database, seed=1, faults=len(faults), events=10_000).play(tmp_path)

    assert report.is_clean, str(report)
    assert sorted(report.faults) == sorted(faults)
    assert report.totals["stored events"] > report.totals["acknowledged events"] >= 10_000
    assert report.totals["delivered pieces of text"] > 0


def test_a_seed_fixes_the_schedule():
    assert nemesis.schedule("postgres", 50, seed=1) == nemesis.schedule("postgres", 50, seed=1)
    assert nemesis.schedule("postgres", 50, seed=1) != nemesis.schedule("postgres", 50, seed=2)
