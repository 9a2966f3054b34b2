"""harvesters with the viky.cti producer. Viky has no trigger, offsets or exposure, so those are
checked on a stand-in acquirer with a real GenApi node map.
"""

import time
from contextlib import closing, nullcontext
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from focuslock.errors import InputError
from focuslock.rig import open_rig
from tests.rig.rigs import SIM, config_of

pytestmark = pytest.mark.system


def viky(folder, settings):
    table = f'"genicam"\nproducer = "{files("genicam") / "viky.cti"}"\n{settings}'
    return open_rig(config_of(folder, SIM.replace('"sim"', table, 1)))


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        ("", (400, 400, 3)),
        ('format = "Mono8"', (400, 400)),
        ('format = "Mono8"\nsensor_roi = [30, 50, 200, 100]', (100, 200)),
    ],
)
def test_viky_gives_frames_of_our_own(tmp_path, settings, shape):
    with viky(tmp_path, f"serial = 1\n{settings}") as rig:
        first = rig.camera.capture()
        kept = first.copy()
        frames = [rig.camera.capture() for _ in range(4)]
        assert rig.camera.full_scale == 255
    assert {frame.shape for frame in frames} == {shape}
    assert np.array_equal(first, kept)


def test_nothing_is_exposed_between_captures(tmp_path):
    with viky(tmp_path, "serial = 0") as rig:
        rig.camera.capture()
        time.sleep(0.3)
        assert not rig.camera.open()._acquirer.is_acquiring()
        assert not rig.focus().locked, "viky's picture ignores the lens"


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ("", InputError, "camera.serial: missing; choose from 0, 1"),
        ("serial = 77", OSError, "not found. Present: 0, 1"),
        ('serial = 0\nformat = "Mono12"', InputError, "offers RGBa8, Mono8"),
        ("serial = 0\nsensor_roi = [300, 0, 200, 200]", InputError, "width is only 400"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, error, message):
    with pytest.raises(error, match=message), viky(tmp_path, settings):
        pass


SENSOR = np.arange(600 * 800, dtype=np.uint16).reshape(600, 800)
CHOICES = {
    "TriggerMode": ("Off", "On"),
    "TriggerSource": ("Line1", "Software"),
    "ExposureAuto": ("Continuous", "Off"),
}
NUMBERS = {"Width": (800, 800), "Height": (600, 600), "OffsetX": (0, 800), "OffsetY": (0, 600)}


def node_map():
    from genicam import genapi

    nodes = [
        '<Category Name="Root"/><Integer Name="Fired"><Value>0</Value></Integer>'
        '<Command Name="TriggerSoftware"><pValue>Fired</pValue><CommandValue>1</CommandValue>'
        "</Command>"
    ]
    for name, choices in CHOICES.items():
        entries = [
            f'<EnumEntry Name="{c}"><Value>{n}</Value></EnumEntry>' for n, c in enumerate(choices)
        ]
        nodes.append(f'<Enumeration Name="{name}">{"".join(entries)}<Value>0</Value></Enumeration>')
    for name, (value, most) in NUMBERS.items():
        bounds = f"<Value>{value}</Value><Min>0</Min><Max>{most}</Max><Inc>8</Inc>"
        nodes.append(f'<Integer Name="{name}">{bounds}</Integer>')
    guid = "00000000-0000-0000-0000-000000000000"
    features = genapi.NodeMap()
    features.load_xml_from_string(
        '<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" ModelName="M" '
        'VendorName="V" StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" '
        'SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" '
        f'ProductGuid="{guid}" VersionGuid="{guid}">{"".join(nodes)}</RegisterDescription>'
    )
    return features


class TriggeredCamera(nullcontext):
    """Stands for the harvester and its acquirer. It gives one frame for each trigger."""

    def __init__(self):
        super().__init__(self)
        self.features, self.running, self.starts = node_map(), False, 0
        self.remote_device = SimpleNamespace(node_map=self.features)
        self.device_info_list = [SimpleNamespace(serial_number="1")]
        self.add_file = self.update = self.destroy = lambda *_: None

    def create(self, index):
        return self

    def is_acquiring(self):
        return self.running

    def start(self):
        self.running, self.starts = True, self.starts + 1

    def stop(self):
        self.running = False

    def settings(self):
        return {name: getattr(self.features, name).value for name in (*CHOICES, *NUMBERS)}

    def try_fetch(self, timeout):
        now = self.settings()
        assert (now["TriggerMode"], now["TriggerSource"]) == ("On", "Software")
        assert self.features.Fired.value
        self.features.Fired.value = 0
        data = SENSOR[now["OffsetY"] :, now["OffsetX"] :][: now["Height"], : now["Width"]].ravel()
        image = SimpleNamespace(width=now["Width"], height=now["Height"], data=data)
        image.data_format, buffer = "Mono16", nullcontext()
        buffer.payload = SimpleNamespace(components=[image])
        return buffer


def test_trigger_sensor_roi_and_exposure_are_used_and_put_back(monkeypatch):
    from focuslock.devices import genicam

    device = TriggeredCamera()
    before = device.settings()
    monkeypatch.setattr(genicam, "Harvester", lambda: device)
    with closing(genicam.GenicamCamera(Path(__file__), sensor_roi=(101, 53, 64, 40))) as camera:
        with camera.hold_exposure():
            assert np.array_equal(camera.capture(), SENSOR[53:93, 101:165])
            held = device.settings()
        assert (held["Width"], held["Height"], held["ExposureAuto"]) == (72, 48, "Off")
        assert (device.settings()["ExposureAuto"], device.starts) == ("Continuous", 1)
    assert device.settings() == before
