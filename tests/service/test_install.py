"""`focuslock install --root`, judged by systemd's own tools."""

import re
import shutil
import subprocess

import pytest

from focuslock.cli import main

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's tools")

UNIT = "etc/systemd/system/focuslock.service"


@pytest.mark.parametrize("folder", ["bin", "my 100%n tools; {x}"])
def test_the_unit_is_valid_and_hardened(tmp_path, folder):
    (command := tmp_path / folder / "focuslock").parent.mkdir()
    command.touch(0o755)
    assert main(["install", "--root", str(tmp_path), "--command", str(command)]) == 0

    def analyse(*words):
        command = ["systemd-analyze", *words, tmp_path / UNIT]
        return subprocess.run(command, check=True, capture_output=True, text=True)

    assert analyse("verify", "--recursive-errors=no").stderr == ""
    verdict = analyse("security", "--offline=true").stdout.splitlines()[-1]
    print(verdict)
    assert float(re.search(r": (\d+\.\d)", verdict)[1]) <= 2.5
    assert (tmp_path / "etc/passwd").read_text().startswith("focuslock:")
    assert (
        len(
            re.findall(
                r"(?m)^(dialout|video|render):.*:focuslock$", (tmp_path / "etc/group").read_text()
            )
        )
        == 3
    )


def test_a_second_install_keeps_the_config_and_a_disabled_unit(tmp_path):
    words = ["install", "--root", str(tmp_path)]
    assert main(words) == 0
    (config := tmp_path / "etc/focuslock/rig.toml").write_text("mine")
    (link := tmp_path / "etc/systemd/system/multi-user.target.wants/focuslock.service").unlink()
    assert main(words) == 0
    assert (config.read_text(), link.is_symlink()) == ("mine", False)


@pytest.mark.parametrize("command", ["focuslock", "/opt/a\nUser=root/focuslock"])
def test_a_command_that_a_unit_cannot_hold_is_refused(tmp_path, command):
    assert main(["install", "--root", str(tmp_path), "--command", command]) == 2
    assert not list(tmp_path.iterdir())
