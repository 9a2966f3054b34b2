"""The tutorial of docs/training.md, as printed but for fewer frames and steps."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "training.md"
SHORTER = {"1 2 3 4 5": "1 2 3", "--frames 257": "--frames 65", "--steps 600": "--steps 20"}


@pytest.mark.slow
def test_sweep_train_export_focus(tmp_path):
    pytest.importorskip("rknn", reason="`make export` installs the toolkit")
    (script,) = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)
    for long, short in SHORTER.items():
        assert long in script
        script = script.replace(long, short)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    assert "Held out from training: sweeps/3." in done.stdout
    assert (tmp_path / "my-lens" / "model.rknn").exists()
