"""The kernel's vivid camera, its lm75 driver and a UART, in a qemu guest."""

import pytest

from tests.system.guest import boot

pytestmark = pytest.mark.system

SCRIPT = """
modprobe vivid n_devs=2 multiplanar=1,2 node_types=1,1 num_inputs=1,1 input_types=0,0
modprobe i2c-dev
modprobe i2c-stub chip_addr=0x48
modprobe lm75
/busybox i2cset -y 0 0x48 0 0x80f3 w
echo lm75 0x48 >/sys/bus/i2c/devices/i2c-0/new_device
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q --tb=short --noconftest -p no:cacheprovider \\
    --color=no tests/system/inside_vivid_guest.py
"""


def test_the_drivers_against_the_kernels_devices(tmp_path):
    outcome = boot(tmp_path, SCRIPT, timeout_s=900)
    print(outcome.console)
    assert outcome.status == 0
