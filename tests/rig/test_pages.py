"""The examples on the device pages."""

import re
import tomllib
from pathlib import Path

import pytest

from focuslock.cli import main
from focuslock.rig import RigConfig, open_rig
from focuslock_bridge.emulators import EMULATORS, serve_on_pty
from tests.rig.rigs import GRBL, config_of

DOCS = Path(__file__).parents[2] / "docs"
SIM_CAMERA = '[camera]\ndriver = "sim"\n'


def blocks(page, language):
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


@pytest.mark.parametrize("page", ["configuration", "cameras", "temperature"])
def test_each_table_is_valid(page):
    base = tomllib.loads(GRBL)
    if page == "temperature":
        base["axis"]["driver"] = "marlin"
    configs = [
        RigConfig.model_validate(base | tomllib.loads(text)) for text in blocks(page, "toml")
    ]
    assert len(configs) >= 2


@pytest.mark.parametrize("text", blocks("controllers", "toml"), ids=lambda text: text.split('"')[1])
def test_each_controllers_config_locks_from_power_up(tmp_path, text):
    axis = tomllib.loads(text)["axis"]
    emulator = EMULATORS[axis["driver"]]()
    for motor in emulator.motors.values():
        motor.speed *= 200
    if axis["driver"] == "grbl":
        emulator.settings[22] = 1
    emulator.reset()
    with serve_on_pty(emulator) as port:
        config = config_of(tmp_path, SIM_CAMERA + text.replace(axis["port"], port))
        with open_rig(config) as rig:
            result, (low, high) = rig.focus(), config.axis.limits
            assert result.locked
            rig.camera.capture()  # the simulated lens catches up with the axis at each frame
            assert abs(rig.simulation[0].error()) / 512 <= result.tolerance / (high - low)


def test_the_python_example_locks_what_init_wrote(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--sim"]) == 0
    exec(blocks("configuration", "python")[0], {})
    assert capsys.readouterr().out.splitlines()[-1].startswith("True ")


def test_the_custom_driver_locks(tmp_path):
    (tmp_path / "servo.py").write_text(blocks("custom-drivers", "python")[0])
    (tmp_path / "duty_cycle").write_text("1200000\n")
    table = blocks("custom-drivers", "toml")[0].replace(
        "/sys/class/pwm/pwmchip0/pwm0", str(tmp_path)
    )
    with open_rig(
        config_of(tmp_path, f"{SIM_CAMERA}{table}tolerance = 4\n[sim]\nfocus = 256")
    ) as rig:
        assert rig.focus().locked
        with pytest.raises(ValueError, match="outside the limits"):
            rig.axis.move_to(2001)
    assert int((tmp_path / "duty_cycle").read_text()) == pytest.approx(1_500_000, abs=10_000)
