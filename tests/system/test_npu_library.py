"""The RKNN back end on the real aarch64 rknn-toolkit-lite2, under qemu."""

import json
import os
import subprocess
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import focuslock
from focuslock.inference import ScoreModel, npu
from focuslock.inference.manifest import write_manifest
from focuslock.sim import aerial_rig
from focuslock_export.exporting import export
from tests.system.arm64 import arm64

pytestmark = pytest.mark.system

WHEELS = "numpy opencv-python-headless pywavelets"
PYDANTIC = "pydantic pydantic-core annotated-types typing-extensions typing-inspection"
PROGRAM = """
import json, logging, sys
import numpy as np
from focuslock.inference import load_score_model
try:
    model = load_score_model(sys.argv[1], sys.argv[2], cores="0_1_2")
    seen = {"backend": model.backend, "score": model.score(np.load(sys.argv[3]))}
except OSError as error:
    seen = {"error": str(error)}
logging.getLogger("any").setLevel("INFO")
print(json.dumps(seen | {"level": logging.getLevelName(logging.WARNING)}))
"""


class StandIn:
    """What stand_in_rknnrt.c computes."""

    def run(self, batch):
        return np.abs(np.diff(batch[:, :2], axis=3)).mean((2, 3))


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Return a function that runs PROGRAM on the board, and the score that it should print."""
    folder = tmp_path_factory.mktemp("board")
    machine = arm64().copy(folder / "root")
    report = export("wavemamba", folder)
    toolkit = report.manifest.npu.toolkit
    pins = [f"{name}=={version(name)}" for name in f"{WHEELS} {PYDANTIC}".split()]
    packages = machine.site_packages(
        f"rknn-{toolkit}-numpy-{np.__version__}",
        f"rknn-toolkit-lite2=={toolkit}",
        "psutil",
        "ruamel.yaml",
        *pins,
    )
    tree = machine.root / "proc/device-tree/compatible"
    tree.parent.mkdir(parents=True)
    tree.write_bytes(b"vendor,carrier\0rockchip,rk3588j\0")
    node = machine.root / "dev/dri/renderD129"  # In a container the library looks for the NPU's.
    node.parent.mkdir(parents=True)
    node.touch()
    source, library = Path(__file__).with_name("stand_in_rknnrt.c"), "usr/lib/librknnrt.so"
    compiler = ["aarch64-linux-gnu-gcc", "-O2", "-shared", "-fPIC"]
    subprocess.run([*compiler, source, "-o", machine.root / library], check=True)

    shape = report.manifest.input_shape
    answers = tuple(StandIn().run(npu.probe(index, shape))[0].tolist() for index in (0, 1))
    build = report.manifest.npu.model_copy(update={"known_answers": answers})
    manifest = write_manifest(report.model, report.manifest.model_copy(update={"npu": build}))
    frame = aerial_rig(1).render(40)
    np.save(folder / "frame.npy", frame)

    def run(backend, fault=""):
        path = f"{packages}:{Path(focuslock.__file__).parents[1]}"
        done = subprocess.run(
            [*machine.python, "-c", PROGRAM, report.model, backend, folder / "frame.npy"],
            env=os.environ | {"PYTHONPATH": path, "FAULT": fault},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1]), done.stdout

    return run, ScoreModel(manifest, StandIn(), "", "").score(frame)


def test_auto_takes_the_npu_and_gets_its_answer(board):
    run, score = board
    seen, printed = run("auto")
    assert seen == {"backend": "rknn", "score": pytest.approx(score, abs=1e-3), "level": "WARNING"}
    assert "core mask 7" in printed


@pytest.mark.parametrize(("fault", "cause"), [("init", "did not start"), ("run", "known-answer")])
def test_a_failing_library_is_an_error_and_leaves_logging_intact(board, fault, cause):
    seen, _ = board[0]("rknn", fault)
    assert cause in seen["error"]
    assert seen["level"] == "WARNING"
