"""What worked with 0.1.0 still works: the names in its manual, and the files that it wrote."""

import inspect
import json
import shutil
from dataclasses import fields, replace
from pathlib import Path
from pkgutil import resolve_name

import pytest

from focuslock import FocusResult, Traits
from focuslock.report import write_focus_report
from focuslock.rig import load_config, open_rig
from focuslock.rig.calibration import load_calibration
from tests.service.harness import supervised

WRITTEN = Path(__file__).parent / "written_by_0_1_0"
NAMES = {
    "focuslock": "Axis Camera FocusResult FrameError Geometry InputError PairResult Prior Reason "
    "autofocus focus_pair load_defocus_model sharpness",
    "focuslock.devices": "Axis Camera",
    "focuslock.inference": "load_defocus_model",
    "focuslock.report": "write_focus_report",
    "focuslock.rig": "load_config open_rig switch_chart_out",
    "focuslock.service": "Client Supervisor listening",
    "focuslock.sim": "Lens Motor Sensor Thermal View aerial_rig microassembly_rig",
    "focuslock.sweeps": "Replay open_sweep",
}
OPTIONS = {
    "focuslock:autofocus": "strategy tolerance backlash roi window cancel model prior max_frames "
    "timeout_s on_step",
    "focuslock:focus_pair": "radius_um strategy tolerance backlash window cancel on_step",
    "focuslock.rig:Rig.focus": "strategy prior roi radius_um subject_distance_m cancel on_step",
    "focuslock.rig:open_rig": "camera share_camera",
}
RESULT = (
    "locked reason position start uncertainty tolerance depth_of_field blur_per_unit frames moves "
    "inferences stage_s trace answer backend backend_reason"
)


@pytest.fixture
def folder(tmp_path):
    """A simulated rig with a backlash of 8: calibrated, locked once, and then run in the dark."""
    return shutil.copytree(WRITTEN, tmp_path / "rig")


def stored(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("module", NAMES)
def test_every_name_in_its_manual_is_where_it_was(module):
    assert [name for name in NAMES[module].split() if not hasattr(resolve_name(module), name)] == []


def test_its_options_and_the_fields_of_its_result_remain():
    for function, options in OPTIONS.items():
        assert set(options.split()) <= set(inspect.signature(resolve_name(function)).parameters)
    assert set(RESULT.split()) <= {field.name for field in fields(FocusResult)}


def test_its_calibration_opens_whole(folder):
    config, written = load_config(folder / "rig.toml"), stored(folder / "rig.calibration.json")
    calibration = load_calibration(config)
    assert calibration.model_dump(mode="json", exclude_unset=True) == written
    assert calibration.axes[0].traits == Traits()
    with open_rig(config) as rig:
        assert rig.drives[0].backlash == written["axes"][0]["backlash"]


def test_its_service_state_opens_whole_and_is_written_as_version_2(folder):
    state, text = stored(folder / "state/state.json"), (folder / "rig.toml").read_text()
    with supervised(folder, text) as harness:
        sim, status = harness.sim, harness.status
        assert status["last_lock"]["positions"] == state["lock"]["positions"]
        assert status["last_failure"] == state["failure"] | {"failed_check": None}
        assert [run["reason"] for run in harness.supervisor.history()] == ["locked", "too_dark"]
        write_focus_report(folder / "run.html", harness.supervisor.past_run(1)["result"])

        # After a failed run, the lens goes back to where that version locked it.
        sim.axis.motor = replace(sim.axis.motor, backlash=8)
        sim.view = replace(sim.view, light=0)
        assert harness.run_for(0.1) == ["start"]
        assert abs(sim.error()) < 1
    rewritten = stored(folder / "state/state.json")
    assert (rewritten["version"], rewritten["points"]) == (2, state["points"])
    assert state["lock"].items() <= rewritten["lock"].items()
    assert not list(folder.rglob("*.aside-*"))
