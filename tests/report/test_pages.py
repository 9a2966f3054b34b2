import json
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from focuslock.cli import main
from focuslock.errors import InputError
from focuslock.focusing import FocusResult, PairResult, Sphere, Step
from focuslock.report import write_focus_report
from focuslock.search import Check, Reason
from tests.sweeps.stores import through_focus

MARKUP = '"><img src=x onerror=alert(1)><script>{{ 7*7 }}'
STEPS = tuple(
    Step(position, score, "probe", 0.045, 0.033, 0, 0.004, np.full((32, 48), 900, np.uint16))
    for position, score in [(100, 2e6), (250, 5e6), (212.5, 9e6)]
)
STAGES = {"move": 0.09, "capture": 0.099, "inference": 0, "compute": 0.012}
LOCKED = FocusResult(
    True,
    Reason.LOCKED,
    212.5,
    0.4,
    3,
    answer=2,
    trace=STEPS,
    strategy="predictive",
    start=100,
    moves=2,
    inferences=0,
    stage_s=STAGES,
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]

    def is_inert(self):
        sources = [found[key] for _, found in self.tags for key in ("src", "href") if key in found]
        return not self.find("script") and all(s.startswith("data:image/") for s in sources)


def page_for(folder, result, **options):
    write_focus_report(folder / "run.html", result, **options)
    return Page(folder / "run.html")


def test_a_lock_shows_its_path_pictures_and_times(tmp_path):
    page = page_for(tmp_path, LOCKED, title=MARKUP)
    assert page.is_inert()
    assert len(page.find("img")) == 3
    for words in (MARKUP, "Locked.", Reason.LOCKED.message, "212.5", "201.0 ms in all"):
        assert words in page.text
    first, second, last = ((float(c["cx"]), float(c["cy"])) for c in page.find("circle"))
    assert first[0] < last[0] < second[0]
    assert last[1] < second[1] < first[1]


def test_a_stored_run_has_all_but_the_pictures(tmp_path):
    page = page_for(tmp_path, json.loads(json.dumps(LOCKED.to_dict())))
    assert (len(page.find("circle")), page.find("img")) == (3, [])


@pytest.mark.parametrize("trace", [(), (replace(STEPS[0], score=0, thumbnail=np.zeros((8, 8))),)])
def test_a_failure_gives_its_reason(tmp_path, trace):
    failed = replace(LOCKED, locked=False, reason=Reason.TOO_DARK, trace=trace, uncertainty=None)
    page = page_for(tmp_path, replace(failed, stage_s=dict.fromkeys(STAGES, 0), tolerance=None))
    assert f"Not locked. {Reason.TOO_DARK.message}" in page.text


def test_a_failed_check_is_named_with_its_advice(tmp_path):
    check = Check.THE_MAIN_PEAK
    failed = replace(LOCKED, locked=False, reason=Reason.UNCONFIRMED, failed_check=check)
    text = page_for(tmp_path, json.loads(json.dumps(failed.to_dict()))).text
    assert "Failed checkthe_main_peak" in text
    assert check.advice in text


def test_a_bad_path_is_bad_input_and_loses_nothing(tmp_path):
    (tmp_path / "rig.toml").write_text("mine")
    for path in (tmp_path, tmp_path / "rig.toml", tmp_path / "rig.toml" / "run.html"):
        with pytest.raises(InputError, match=path.name):
            write_focus_report(path, LOCKED)
    assert (tmp_path / "rig.toml").read_text() == "mine"


def test_markup_in_a_sweeps_names_stays_text(tmp_path):
    folder = tmp_path / MARKUP
    folder.mkdir()
    for index, frame in enumerate(through_focus(best=17, count=30)):
        cv2.imwrite(str(folder / f"{MARKUP}_{index}.png"), frame)
    assert main(["score", str(folder), "--report", str(tmp_path / "score.html")]) == 0
    page = Page(tmp_path / "score.html")
    assert page.is_inert()
    assert f"Best frame: {MARKUP}_17.png, at position 17." in page.text
    assert f"Frame {MARKUP}_17.png" in [image["alt"] for image in page.find("img")]
    assert len(page.find("img")) == 12


@pytest.mark.parametrize("stored", [False, True])
def test_two_cameras_get_a_section_each(tmp_path, stored):
    both = PairResult(LOCKED, replace(LOCKED, position=210.0), Sphere(311.5, 230, 158))
    page = page_for(tmp_path, both.to_dict() if stored else both)
    assert (len(page.find("svg")), len(page.find("img"))) == (2, 0 if stored else 6)
    assert "Sphere x px311.5" in page.text
    first_only = PairResult(replace(LOCKED, locked=False, reason=Reason.NO_TEXTURE))
    page = page_for(tmp_path, first_only.to_dict() if stored else first_only)
    assert Reason.NO_TEXTURE.message in page.text
    assert "Oblique" not in page.text


def test_the_curve_peaks_at_a_charts_lock_and_not_the_scenes(tmp_path):
    on_chart = {"position": 400, "chart_position": 212.5, "depth_of_field": 30}
    page = page_for(tmp_path, LOCKED.to_dict() | on_chart)
    curve = [point.split(",") for point in page.find("polyline")[0]["points"].split()]
    peak_x, _ = min(curve, key=lambda point: float(point[1]))
    assert float(peak_x) == pytest.approx(float(page.find("circle")[2]["cx"]), abs=5)
