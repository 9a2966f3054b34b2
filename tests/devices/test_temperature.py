import pytest

from focuslock.devices import temperature
from focuslock.rig import open_rig
from tests.rig.rigs import SIM, config_of, emulated

W1 = "bus/w1/devices/28-01/w1_slave"
IIO = "bus/iio/devices/iio:device0/"
SCRATCHPAD = "72 01 4b 46 7f ff 0e 10 57"
HWMON = {
    "class/hwmon/hwmon0/name": "soc_thermal",
    "class/hwmon/hwmon0/temp1_input": "61000",
    "class/hwmon/hwmon7/name": "lm75",
    "class/hwmon/hwmon7/temp1_input": "-12500",
}
RAW = {"name": "tmp117", "in_temp_raw": "3000", "in_temp_offset": "-440", "in_temp_scale": "7.8125"}


def w1(verdict, millidegrees, scratchpad=SCRATCHPAD):
    return {W1: f"{scratchpad} : crc=57 {verdict}\n{scratchpad} t={millidegrees}"}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(temperature, "SYSFS", tmp_path)

    def read(table, files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        with open_rig(config_of(tmp_path, f"{SIM}[temperature]\ndriver = {table}")) as rig:
            return rig.thermometer.read()

    return read


@pytest.mark.parametrize(
    ("table", "files", "expected_c"),
    [
        ('"hwmon"\nname = "lm75"', HWMON, -12.5),
        ('"hwmon"\ndevice = "1-0048"', {"1-0048/hwmon/hwmon3/temp1_input": "500"}, 0.5),
        ('"iio"\nname = "tmp117"', {IIO + name: text for name, text in RAW.items()}, 20),
        ('"iio"\nname = "bmp280"', {IIO + "name": "bmp280", IIO + "in_temp_input": "21500"}, 21.5),
        ('"w1"', w1("YES", -1250), -1.25),
    ],
)
def test_kernel_sensors(read, table, files, expected_c):
    assert read(table, files) == expected_c


@pytest.mark.parametrize(
    ("table", "files", "message"),
    [
        ('"hwmon"\nname = "lm76"', HWMON, "Present: soc_thermal, lm75"),
        ('"hwmon"\nname = "lm75"', HWMON | {"class/hwmon/hwmon0/name": "lm75"}, "several"),
        ('"hwmon"\nname = "lm75"\nchannel = "temp2"', HWMON, "temp2_input"),
        ('"hwmon"\ndevice = "."', {"temp1_input": "nan"}, "read nan"),
        ('"hwmon"\ndevice = "."', {"temp1_input": ""}, "no number"),
        ('"w1"', w1("NO", 23125), "checksum"),
        ('"w1"', w1("YES", 0, "00 " * 8 + "00"), "checksum"),
        ('"w1"', w1("YES", 85000), "power-up"),
    ],
)
def test_a_bad_reading_is_a_fault_not_a_number(read, table, files, message):
    with pytest.raises(OSError, match=message):
        read(table, files)


@pytest.mark.parametrize("kind", ["marlin", "moonlite"])
def test_the_controllers_probe(tmp_path, kind):
    with emulated(kind) as (emulator, text):
        emulator.temperature_c = -5.5
        with open_rig(config_of(tmp_path, text + '[temperature]\ndriver = "controller"')) as rig:
            assert rig.thermometer.read() == -5.5
