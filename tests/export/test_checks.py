"""Each check against a model that is really broken in its way, on the real toolkit."""

import numpy as np
import onnx.parser
import pytest
import torch
from torch import nn

from benchmarks.inference import closed_loop
from focuslock.inference.backends import open_model
from focuslock.inference.manifest import Manifest, read_manifest
from focuslock.sim import View, aerial_rig
from focuslock_export import exporting
from focuslock_export.checks import ExportError, check_graph, check_log
from focuslock_export.cli import main
from focuslock_export.exporting import convert_checked
from focuslock_models import storage
from focuslock_models.session import TorchSession
from focuslock_models.storage import save_onnx

pytestmark = pytest.mark.converter

MANIFEST = Manifest(network="mobilenetv2", input_shape=(1, 1, 128, 128), scale=256, rig="a test")


class Small(nn.Module):
    """A convolution, then `middle`, then pooling."""

    def __init__(self, middle=lambda x: x):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.middle, self.last = nn.Conv2d(1, 8, 3, padding=1), middle, nn.Linear(8, 1)
        nn.init.constant_(self.last.weight, 0.5)

    def forward(self, x):
        pooled = nn.functional.adaptive_avg_pool2d(self.middle(self.first(x).relu()), 1)
        return self.last(pooled.flatten(1))


@pytest.fixture(scope="module")
def frames():
    rig = aerial_rig(0, scene="texture", view=View((128, 128)))
    return [rig.render(defocus) for defocus in (-200, 0, 50)]


@pytest.fixture
def convert(tmp_path, frames):
    def run(network, **options):
        manifest = save_onnx(network, MANIFEST, tmp_path / "small.onnx")
        session = TorchSession(network)
        return convert_checked(tmp_path / "small.onnx", manifest, session, frames, **options)

    return run


def squeezed(x):
    """After a Pad the exporter no longer knows the size of the axis, and so asks at run time."""
    padded = nn.functional.pad(x.flatten(2)[:, :, None], (1, 0))
    return padded.squeeze(2)[..., None]


def test_a_squeeze_that_became_an_if_is_caught(convert):
    with pytest.raises(ExportError, match="ONNX If node"):
        convert(Small(squeezed))


def test_a_loop_is_caught(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        halved (int64 count, float[1] x) => (float[1] y) {
            y = Loop (count, "", x) <
                body = step (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
                on = Identity(go)
                b = Sqrt(a)
            }>
        }""")
    onnx.save(model, tmp_path / "loop.onnx")
    with pytest.raises(ExportError, match="ONNX Loop node"):
        check_graph(tmp_path / "loop.onnx")


def test_an_onnx_model_unlike_its_network_is_caught(convert):
    """Tracing keeps only the branch that its input of zeros took."""
    with pytest.raises(ExportError, match="ONNX Runtime differs from PyTorch"):
        convert(Small(lambda x: x / 2 if x.max().item() > 1 else x))


def test_an_operation_on_the_cpu_is_caught(convert):
    with pytest.raises(ExportError, match="on the CPU: 1 Log"):
        convert(Small(lambda x: torch.log(x + 1)))


@pytest.mark.slow
def test_a_register_overflow_is_caught(convert):
    def wide_plane(x):
        row = x.reshape(1, 8, 1, 16384)
        return row * row[:, :1].sigmoid()

    with pytest.raises(ExportError, match="REGTASK"):
        convert(Small(wide_plane))


def test_precision_lost_in_fp16_is_caught(convert):
    with pytest.raises(ExportError, match="RKNN simulator differs"):
        convert(Small(lambda x: (x + 3000).relu() - 3000))


@pytest.mark.slow
def test_an_output_that_ignores_the_input_is_caught(convert):
    with pytest.raises(ExportError, match="does not follow its input"):
        convert(Small(lambda x: x.clamp(max=1e-4)))


@pytest.mark.slow
def test_an_operation_that_the_toolkit_lacks_is_an_error(convert):
    with pytest.raises(ExportError, match="could not convert"):
        convert(Small(lambda x: x * (x > 1).nonzero().float().sum().sigmoid()))


@pytest.mark.slow
def test_int8_is_calibrated_and_held_to_its_bound(convert):
    report = convert(Small(), precision="int8")
    assert report.manifest.npu.precision == "int8"
    with pytest.raises(ExportError, match="RKNN simulator differs"):
        convert(Small(), precision="int8", bound=report.rknn_differences.max() / 2)


def test_a_log_without_the_table_is_not_taken_as_clean():
    with pytest.raises(ExportError, match="does not say where"):
        check_log("I rknn building done.")


def test_a_failed_export_leaves_nothing(tmp_path, monkeypatch, capsys, frames):
    network = Small(lambda x: torch.log(x + 1))
    manifest = save_onnx(network, MANIFEST, tmp_path / "small.onnx")
    monkeypatch.setattr(storage, "load_network", lambda source: (network, manifest))
    monkeypatch.setattr(exporting, "check_frames", lambda *sources: frames)
    assert main([str(tmp_path / "small.onnx"), "--out", str(tmp_path / "out")]) == 1
    assert "was not exported: operations would run on the CPU" in capsys.readouterr().err
    assert not list((tmp_path / "out").iterdir())


def test_a_missing_model_is_bad_input(tmp_path, capsys):
    assert main([str(tmp_path / "absent.onnx"), "--out", str(tmp_path / "out")]) == 2
    assert "absent.onnx: No such file" in capsys.readouterr().err


@pytest.mark.slow
def test_both_shipped_models_convert(tmp_path, capsys):
    assert main(["--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out.count("1 on the CPU (the Reshape of the output)") == 2
    for name in ("aerial", "wavemamba"):
        build = read_manifest(tmp_path / f"{name}.rknn").npu
        assert build.source_sha256 == open_model(name).manifest.sha256
        assert np.isfinite(build.known_answers).all()


@pytest.mark.slow
def test_a_closed_loop_locks_as_often_on_the_npus_simulator():
    on_cpu, simulated = closed_loop(range(6_600_000, 6_600_050)).rows
    locked = "locked within 2 units, %"
    assert simulated[locked] >= on_cpu[locked] >= 98
