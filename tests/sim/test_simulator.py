from dataclasses import replace

import numpy as np
import pytest

from focuslock import sharpness
from focuslock.sim import LENSES, Lens, Motor, Thermal, VirtualClock, aerial_rig, microassembly_rig


@pytest.mark.parametrize("defocus", [0, 8, -40])
def test_the_tabulated_otf_is_the_pupils_autocorrelation(defocus):
    lens, size = Lens(0.15, diffraction_px=0.8), 256
    y, x = (np.indices((size, size)) - size / 2) / (size / 8)
    power = []
    for scale in (0.87, 1.0, 1.13):
        waves = defocus * 0.15 / (8 * 0.8 * scale)
        pupil = (x**2 + y**2 <= 1) * np.exp(2j * np.pi * waves * (x**2 + y**2))
        otf = np.fft.ifft2(np.abs(np.fft.fft2(pupil)) ** 2).real[0]
        shear = np.fft.rfftfreq(64) * 0.8 * scale * size / 4
        power.append(np.interp(shear, np.arange(size), otf / otf[0]))
    assert lens.transfer(defocus, (64, 64))[0] == pytest.approx(np.mean(power, axis=0), abs=0.02)


@pytest.mark.parametrize(("lens", "width"), [("wide", 70), ("narrow", 12)])
def test_smsg_peaks_at_true_focus_with_the_papers_width(lens, width):
    rig = aerial_rig(1, lens)
    defocus = np.linspace(-1, 1, 41) * width
    curve = np.array([sharpness(rig.project(d)) for d in defocus])
    assert defocus[curve.argmax()] == pytest.approx(0, abs=1e-9)
    assert np.ptp(defocus[curve > curve.max() / 2]) == pytest.approx(width, rel=0.15)


def test_only_an_aberrated_lens_shows_the_side_of_focus():
    def asymmetry(lens):
        return np.abs(lens.transfer(40, (64, 64)) - lens.transfer(-40, (64, 64))).max()

    assert asymmetry(Lens(0.15)) < 1e-3 < 0.03 < asymmetry(LENSES["wide"])


def test_a_seed_fixes_every_frame_and_time_is_virtual():
    first, second = aerial_rig(3), aerial_rig(3)
    frame = first.camera.capture()
    assert np.array_equal(frame, second.camera.capture())
    assert frame.dtype == np.uint16 and frame.max() <= 4095
    first.axis.move_to(10)
    assert first.clock.monotonic() == pytest.approx(0.078)


def test_glints_clip_after_they_blur():
    rig = aerial_rig(2, "narrow", "sphere")
    rig.view = replace(rig.view, light=1)
    assert (rig.render(15) == 4095).sum() > 2 * (rig.render(0) == 4095).sum() > 0


def test_the_lens_trails_the_motor_by_its_backlash():
    axis = aerial_rig(0, start=100, motor=Motor(backlash=8, repeatability=0)).axis
    places = []
    for position in (200, 195, 180):
        axis.move_to(position)
        places.append(axis.lens_position())
    assert places == [196, 196, 184]


def test_focus_lags_a_step_in_temperature():
    clock = VirtualClock()
    thermal = Thermal(clock, lambda seconds: 30.0 if seconds else 20.0)
    clock.sleep(300)
    assert thermal.shift() == pytest.approx(15 * (1 - np.exp(-1)))


def test_the_prior_is_off_by_as_much_as_the_paper_measured():
    rigs = [microassembly_rig(seed, shape=(64, 64)) for seed in range(60)]
    errors = [
        abs(r.geometry.oblique_prior(r.horizontal.focus, r.radius_um) - r.oblique.focus)
        for r in rigs
    ]
    assert np.mean(errors) == pytest.approx(71, abs=5)
    assert max(errors) <= 97
