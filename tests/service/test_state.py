"""State and history on a disk that is damaged, full or shared."""

import errno
import json

import pytest

from focuslock.errors import InputError
from focuslock.service import state
from tests.service.harness import RIG, supervised


@pytest.mark.parametrize(
    "damage",
    [b"", b"\0" * 99, b'{"version": 1, "lock": {"pos', b"[" * 99_999, b'{"version": 3}', b"null"],
    ids=["empty", "zeros", "cut short", "nested", "newer", "null"],
)
def test_a_damaged_file_is_set_aside_and_never_overwritten(tmp_path, damage, caplog):
    (folder := tmp_path / "state").mkdir()
    (folder / "state.json").write_bytes(damage)
    (folder / "state.json.aside-1").write_text("earlier")
    with supervised(tmp_path) as harness:
        assert harness.run_for(1) == ["start"]
    assert (folder / "state.json.aside-1").read_text() == "earlier"
    assert (folder / "state.json.aside-2").read_bytes() == damage
    assert json.loads((folder / "state.json").read_bytes())["lock"]
    assert ("is newer" in caplog.text) == (b"3" in damage)


def test_the_history_is_bounded_and_goes_on_past_a_damaged_run(tmp_path):
    text = RIG + "history = 3\nevery_s = 10"
    with supervised(tmp_path, text) as harness:
        assert len(harness.run_for(38)) == 4
    (tmp_path / "state/runs/00000003.json").write_text("{")
    with supervised(tmp_path, text) as harness:
        harness.run_for(1)
        assert [run["run"] for run in harness.supervisor.history()] == [4, 5]
        with pytest.raises(InputError, match="run 1 is not kept"):
            harness.supervisor.past_run(1)
    assert (tmp_path / "state/runs/00000003.json.aside-1").read_text() == "{"


def test_positions_from_another_rig_are_not_used(tmp_path):
    with supervised(tmp_path) as harness:
        harness.run_for(1)
    with supervised(tmp_path, RIG.replace("[0, 512]", "[0, 400]")) as harness:
        assert harness.status["last_lock"] is None


def test_a_full_disk_is_shown_and_stops_nothing(tmp_path, monkeypatch):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(state, "write_atomically", full)
    with supervised(tmp_path) as harness:
        harness.run_for(1)
        assert harness.status["locked"]
        assert "No space" in harness.status["storage_fault"]


def test_two_services_cannot_share_a_folder(tmp_path):
    with supervised(tmp_path), pytest.raises(InputError, match="another service"):
        supervised(tmp_path).__enter__()
