"""The installed unit under real systemd, with the kernel's lm75 driver, in a qemu guest."""

import pytest

from tests.system.guest import boot

pytestmark = pytest.mark.system

RIG = """
[camera]
driver = "guest_rig:Camera"
[axis]
driver = "guest_rig:Axis"
limits = [0, 512]
tolerance = 2
[temperature]
driver = "hwmon"
name = "lm75"
[chart]
switch_in = "in"
switch_out = "out"
settle_s = 0
[service]
drift_c = 2
min_interval_s = 1
poll_s = 3
"""

# The simulator, with a mirror, a way to hang, and a look at what the sandbox lets through.
DRIVERS = """
import os, time
from pathlib import Path
from focuslock.service.systemd import notify
from focuslock.sim import View, aerial_rig

MIRROR = Path("/var/lib/focuslock/mirror")
SIM = aerial_rig(focus=300, start=260, view=View(shape=(256, 256)))

class Camera:
    def __init__(self):
        for node in ("/dev/video0", "/dev/ttyS1"):
            os.close(os.open(node, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY))

    def capture(self):
        if os.path.exists("/run/hang"):
            notify("WATCHDOG_USEC=10000000")  # to shorten the test
            Path("/var/lib/focuslock/hung").write_text(MIRROR.read_text())
            time.sleep(10_000)
        return SIM.camera.capture()

class Axis:
    limits, resolution = SIM.axis.limits, SIM.axis.resolution
    position, move_to = SIM.axis.position, SIM.axis.move_to

    def command(self, text):
        MIRROR.write_text(text)
"""

SET_UP = """
modprobe vivid n_devs=1 node_types=1 num_inputs=1 input_types=0
modprobe i2c-dev
modprobe i2c-stub chip_addr=0x48
modprobe lm75
/busybox i2cset -y 0 0x48 0 0x0014 w
echo lm75 0x48 >/sys/bus/i2c/devices/i2c-0/new_device
chgrp video /dev/video0
chgrp dialout /dev/ttyS1
chmod 660 /dev/video0 /dev/ttyS1
focuslock install
ln -s "$(command -v focuslock)" /usr/local/bin/
systemd-machine-id-setup
cd /etc/systemd/system
ln -s ../check.service multi-user.target.wants/
for unit in getty.target ldconfig.service systemd-logind.service systemd-firstboot.service \\
    systemd-udevd.service systemd-udev-trigger.service; do ln -s /dev/null $unit; done
exec /lib/systemd/systemd --unit=multi-user.target --show-status=no
"""

CHECK = """#!/bin/sh
trap 'guest-exit $?' EXIT
set -ex
journalctl --follow --no-tail -o short-monotonic -u focuslock >/out/journal.log &
await() { until eval "$1"; do sleep 5; done 2>/dev/null; }
logged() { grep -q "$1" /out/journal.log; }
fed() { systemctl show --property=WatchdogTimestampMonotonic focuslock; }
as_nobody() { setpriv --reuid=nobody --regid=nogroup "$@"; }

await 'logged "run 1 (start) at 20.0 C: locked"'
first_fed=$(fed)
as_nobody --groups=focuslock focuslock status
as_nobody --clear-groups focuslock status 2>&1 | grep "may not open"
test "$(tail -q -n +2 /proc/net/tcp /proc/net/udp)" = ""

/busybox i2cset -f -y 0 0x48 0 0x0018 w
await 'logged "run 2 (drift) at 24.0 C: locked"'

test "$(fed)" != "$first_fed"

touch /run/hang
focuslock trigger
await 'test -e /var/lib/focuslock/hung'
rm /run/hang
await 'logged "Failed with result .watchdog."'
test "$(cat /var/lib/focuslock/hung)" = in
grep out /var/lib/focuslock/mirror
await 'logged "run 3 (start) at 24.0 C: locked"'
systemctl show --property=StatusText focuslock | grep locked

systemctl stop focuslock
test "$(systemctl show --property=Result --value focuslock)" = success
"""

FILES = {
    "/etc/os-release": "ID=debian\n",
    "/etc/focuslock/rig.toml": RIG,
    "/etc/focuslock/guest_rig.py": DRIVERS,
    "/usr/local/bin/check": CHECK,
    "/etc/systemd/system/check.service": (
        "[Service]\nExecStart=/usr/local/bin/check\nStandardOutput=file:/out/check.log\n"
    ),
    # Emulation is slow to start Python, and the checkout may lie under /tmp.
    "/etc/systemd/system/focuslock.service.d/emulated.conf": (
        "[Service]\nTimeoutSec=900\nWatchdogSec=900\nPrivateTmp=no\n"
    ),
}


def test_it_starts_at_boot_follows_temperature_and_is_restarted_after_a_hang(tmp_path):
    outcome = boot(tmp_path, SET_UP, files=FILES, timeout_s=1800)
    print(outcome.console, *(log.read_text() for log in tmp_path.glob("*.log")))
    assert outcome.status == 0
