"""Back-end choice, against a library that fails in each of the ways the real one does."""

import json
import logging
import subprocess
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import onnx
import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focuslock.errors import FrameError, InputError
from focuslock.inference import backends, load_defocus_model, load_score_model, npu
from focuslock.inference.manifest import (
    Manifest,
    NpuBuild,
    manifest_path,
    parse_manifest,
    write_manifest,
)

SHAPE = (1, 1, 48, 64)
FRAME = np.random.default_rng(0).integers(0, 4096, SHAPE[2:]).astype(np.uint16)
MEAN_MAGNITUDE = """
<ir_version: 8, opset_import: ["": 17]>
model (float[1, 1, 48, 64] input) => (float[1, 1] output) {
    magnitude = Abs(input)
    output = ReduceMean<axes = [2, 3], keepdims = 0>(magnitude)
}
"""


def mean_magnitude(batch):
    return np.abs(batch).mean().reshape(1, 1)


@pytest.fixture
def model(tmp_path):
    """An ONNX model, with its conversion beside it."""
    path = tmp_path / "aerial.onnx"
    onnx.save(onnx.parser.parse_model(MEAN_MAGNITUDE), path)
    card = Manifest(network="mobilenetv2", input_shape=SHAPE, scale=100, rig="a test")
    card = write_manifest(path, card)
    answers = tuple(mean_magnitude(npu.probe(index, SHAPE))[0].tolist() for index in (0, 1))
    build = NpuBuild(
        toolkit="2.3.2", precision="fp16", source_sha256=card.sha256, known_answers=answers
    )
    path.with_suffix(".rknn").write_bytes(b"RKNN" * 50)
    write_manifest(path.with_suffix(".rknn"), card.model_copy(update={"npu": build}))
    return path


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Make this machine a board. Set `fault` on the result to break its library."""
    state = SimpleNamespace(fault=None, core_mask=None, last=None, released=False)

    class Lite:
        def load_rknn(self, path):
            return 0

        def init_runtime(self, *, core_mask):
            state.core_mask = core_mask
            if state.fault == "raises":
                raise Exception("Can not find dynamic library\nand more")
            return -1 if state.fault == "refuses" else 0

        def inference(self, *, inputs, data_format):
            assert (inputs[0].shape, data_format) == ((1, 48, 64, 1), ["nhwc"])
            if state.fault != "stale" or state.last is None:
                state.last = mean_magnitude(inputs[0])
            wrong = {"none": None, "zeros": [0 * state.last], "nan": [np.nan * state.last]}
            return (wrong | {"shape": [np.ones(1000)]}).get(state.fault, [state.last])

        def release(self):
            state.released = True

    class Importer:
        def find_spec(self, name, path, target=None):
            if name.startswith("rknnlite") and state.fault != "absent":
                return ModuleSpec(name, self, is_package=True)

        def create_module(self, spec):
            return None

        def exec_module(self, module):
            logging._nameToLevel = {}
            logging.addLevelName(logging.WARNING, "W")
            module.RKNNLite = Lite

    (tmp_path / "compatible").write_bytes(b"vendor,carrier\0rockchip,rk3588j\0")
    monkeypatch.setattr(npu, "DEVICE_TREE", tmp_path / "compatible")
    monkeypatch.setattr(sys, "meta_path", [Importer(), *sys.meta_path])
    yield state
    for name in ("rknnlite", "rknnlite.api"):
        sys.modules.pop(name, None)


def test_importing_loads_no_back_end():
    code = "import sys, focuslock.inference; print({'onnxruntime', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_off_the_board_auto_says_why_and_rknn_refuses(model, monkeypatch, caplog):
    monkeypatch.setattr(npu, "DEVICE_TREE", model.with_name("absent"))
    with caplog.at_level(logging.INFO):
        loaded = load_defocus_model(model)
    assert (loaded.backend, loaded.backend_reason) == ("onnx", "this machine has no RK3588 NPU")
    assert loaded.backend_reason in caplog.text
    with pytest.raises(OSError, match="no RK3588"):
        load_defocus_model(model, "rknn")


def test_on_the_board_auto_takes_the_npu(model, library):
    loaded = load_defocus_model(model.parent, cores="0_1")
    assert (loaded.backend, library.core_mask) == ("rknn", 3)
    assert loaded.defocus(FRAME) == pytest.approx(load_defocus_model(model, "onnx").defocus(FRAME))
    assert logging.getLevelName(logging.WARNING) == "WARNING"
    assert logging.getLevelName("INFO") == logging.INFO
    del loaded
    assert library.released


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("absent", "cannot be imported"),
        ("raises", r"did not start \(Can not find dynamic library\)"),
        ("refuses", "did not start; librknnrt.so must be version 2.3.2"),
        ("none", "no output"),
        ("shape", "no output"),
        ("nan", "NaN"),
        ("zeros", "known-answer"),
        ("stale", "known-answer"),
    ],
)
def test_auto_falls_back_aloud_and_rknn_never_does(model, library, caplog, fault, cause):
    library.fault = fault
    with pytest.raises(OSError, match=cause) as raised:
        load_defocus_model(model, "rknn")
    library.last = None
    loaded = load_defocus_model(model)
    assert (loaded.backend, loaded.backend_reason) == ("onnx", str(raised.value))
    assert [record.levelname for record in caplog.records] == ["WARNING"]


def test_a_later_failure_is_a_device_fault(model, library):
    loaded = load_defocus_model(model)
    library.fault = "none"
    with pytest.raises(OSError, match="no output"):
        loaded.defocus(FRAME)


def test_a_wrong_shape_never_reaches_the_npu(model, library):
    loaded = load_defocus_model(model)
    assert loaded.accepts((48, 64, 3)) and not loaded.accepts((64, 48))
    with pytest.raises(FrameError, match="takes 64x48 px, not 48x64"):
        loaded.defocus(FRAME.T)
    with pytest.raises(FrameError, match="takes"):
        loaded.session.run(np.zeros((1, 1, 64, 48), np.float32))


def test_a_conversion_of_other_weights_is_not_used(model, library):
    graph = onnx.load(model)
    graph.doc_string = "trained again"
    onnx.save(graph, model)
    write_manifest(model, parse_manifest(manifest_path(model).read_text(), model))
    assert "other weights" in load_defocus_model(model).backend_reason


def test_a_shipped_model_finds_its_conversion_elsewhere(model, library, monkeypatch):
    shipped = model.parent / "weights"
    shipped.mkdir()
    for file in (model, manifest_path(model)):
        file.rename(shipped / file.name)
    monkeypatch.setattr(backends, "WEIGHTS", shipped)
    monkeypatch.setenv("FOCUSLOCK_MODELS", str(shipped))
    assert "is missing" in load_defocus_model("aerial").backend_reason
    monkeypatch.setenv("FOCUSLOCK_MODELS", str(model.parent))
    assert load_defocus_model("aerial").backend == "rknn"


def edit_manifest(path, **changes):
    file = manifest_path(path)
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(("suffix", "backend"), [(".onnx", "onnx"), (".rknn", "rknn")])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "is truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[::-1]), "does not match the hash"),
        (lambda path: path.unlink(), "No such file"),
        (lambda path: manifest_path(path).unlink(), "json: No such file"),
        (lambda path: manifest_path(path).write_text("{"), "not a model's manifest"),
        (lambda path: edit_manifest(path, version=2, network="new"), "newer than"),
        (lambda path: edit_manifest(path, scale=0), "scale"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(model, library, suffix, backend, damage, cause):
    damage(model.with_suffix(suffix))
    with pytest.raises(InputError, match=cause) as raised:
        load_defocus_model(model.with_suffix(suffix), backend)
    assert "\n" not in str(raised.value)


def test_wrong_requests_are_refused(model, library):
    with pytest.raises(InputError, match="unknown model"):
        load_defocus_model("arial")
    with pytest.raises(InputError, match="unknown back end"):
        load_defocus_model(model, "npu")
    with pytest.raises(InputError, match="unknown NPU cores"):
        load_defocus_model(model, cores="3")
    with pytest.raises(InputError, match="not a sharpness score"):
        load_score_model(model)
    edit_manifest(model, input_shape=[1, 1, 64, 48])
    with pytest.raises(InputError, match="its manifest says"):
        load_defocus_model(model, "onnx")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.sampled_from(list(Manifest.model_fields)),
    st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5),
)
def test_any_manifest_is_read_or_refused_in_one_line(field, value):
    fields = {"network": "edge", "input_shape": SHAPE, "scale": 1, "rig": "", field: value}
    try:
        assert parse_manifest(json.dumps(fields), "m.json").scale > 0
    except InputError as error:
        assert "\n" not in str(error)
