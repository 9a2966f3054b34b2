import pytest

from benchmarks.serial_faults import campaign
from focuslock_bridge import CONTROLLERS, SerialAxis

NEVER = (
    "hangs",
    "falsely done",
    "falsely verified",
    "commanded outside the limits",
    "travelled outside the limits",
)


@pytest.mark.parametrize("moves", [40, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", CONTROLLERS)
def test_a_faulty_link_never_yields_a_false_report(kind, moves):
    counts = campaign(kind, moves, seed=1)
    assert {outcome: counts[outcome] for outcome in NEVER} == dict.fromkeys(NEVER, 0)
    assert counts["done"] > moves / 4
    assert counts["reported as a fault"] > 0


def test_the_campaign_catches_a_driver_that_does_not_wait(monkeypatch):
    monkeypatch.setattr(SerialAxis, "move_to", SerialAxis.start_move)
    assert campaign("grbl", 5, seed=1)["falsely done"] > 0
