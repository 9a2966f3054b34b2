import numpy as np
import pytest
import pywt
import torch
from safetensors.torch import save_file

from focuslock.errors import InputError
from focuslock.inference import load_score_model
from focuslock.inference.backends import open_model
from focuslock.inference.encoding import paper_crops
from focuslock.inference.manifest import Manifest
from focuslock_models.blocks import PatchWavelets, VimBlock
from focuslock_models.scan import selective_scan
from focuslock_models.storage import build, load_network, read_checkpoint, save_onnx


@pytest.mark.parametrize("exporting", [False, True])
@pytest.mark.parametrize("tokens", [1, 7, 64, 784])
def test_the_scan_equals_the_plain_recurrence(tokens, exporting, monkeypatch):
    monkeypatch.setattr(torch.onnx, "is_in_onnx_export", lambda: exporting)
    torch.manual_seed(tokens)
    x, step = torch.randn(2, 3, 1, tokens), 2 * torch.rand(2, 3, 1, tokens) ** 4
    write, read = torch.randn(2, 2, 4, 1, tokens)
    rate = 8 * torch.rand(4, 3) ** 3
    state, wanted = torch.zeros(2, 4, 3), []
    for t in range(tokens):
        now, value = step[:, None, :, 0, t], x[:, None, :, 0, t]
        state = torch.exp(-now * rate) * state + now * write[..., t] * value
        wanted.append((read[..., t] * state).sum(1))
    got = selective_scan(x, step, rate.reshape(1, -1, 1, 1), write, read)
    torch.testing.assert_close(got[:, :, 0], torch.stack(wanted, -1), atol=1e-4, rtol=1e-4)


def test_a_token_hears_from_both_ends_of_the_sequence():
    torch.manual_seed(0)
    tokens = torch.randn(1, 33, 8, requires_grad=True)
    VimBlock(8, 8, 4)(tokens)[0, 16].sum().backward()
    assert (tokens.grad.abs().sum(-1) > 0).all()


def test_the_patch_transform_equals_pywavelets():
    image = np.random.default_rng(0).normal(size=(1, 2, 16, 24)).astype(np.float32)
    got = PatchWavelets(2, 8, 2)(torch.from_numpy(image)).numpy().reshape(2, 64, 2, 3)
    for channel, row, column in np.ndindex(2, 2, 3):
        patch = image[0, channel, 8 * row : 8 * row + 8, 8 * column : 8 * column + 8]
        low, coarse, fine = pywt.wavedec2(patch, "haar", level=2)
        wanted = np.concatenate([band.ravel() for band in (low, *coarse, *fine)])
        np.testing.assert_allclose(got[channel, :, row, column], wanted, atol=1e-5)


def test_the_networks_have_the_papers_sizes():
    with torch.device("meta"):
        cnn = build("mobilenetv2")
        last = cnn.conv_head(cnn.blocks(cnn.conv_stem(torch.empty(1, 1, 512, 512))))
        paper = build("paper")
        assert paper.vit(torch.empty(1, 3, 224, 224)).shape == (1, 784, 4 * 768)
        assert paper.wavelets(torch.empty(1, 3, 224, 224)).shape == (1, 784, 384)
    assert last.shape == (1, 1280, 16, 16)
    assert sum(len(stage) for stage in cnn.blocks) == 17
    assert sum(p.numel() for p in cnn.head.parameters()) == 1281 * 512 + 513


@pytest.mark.parametrize("shape", [(512, 512), (64, 300)])
def test_the_papers_ten_crops_are_fixed_and_differ(shape):
    frame = np.random.default_rng(0).random(shape, np.float32)
    crops = paper_crops(frame)
    assert crops.shape == (10, 3, 224, 224)
    assert np.array_equal(crops, paper_crops(frame))
    assert len({crop.tobytes() for crop in crops}) == 10


@pytest.mark.parametrize("name", ["aerial", "wavemamba"])
def test_a_shipped_model_loads_back_into_pytorch(name):
    network, manifest = load_network(name)
    batch = np.random.default_rng(0).normal(size=manifest.input_shape).astype(np.float32)
    with torch.no_grad():
        wanted = network(torch.from_numpy(batch)).numpy()
    got = open_model(name, "onnx").session.run(batch)
    np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-3)


def test_starting_weights_come_from_a_folder(tmp_path):
    source, network = build("edge"), build("edge")
    weights = source.vit.state_dict() | {"blocks.11.norm1.weight": torch.ones(3)}
    save_file(weights, tmp_path / "model.safetensors")
    network.start_from_vit(str(tmp_path))
    assert torch.equal(network.vit.pos_embed, source.vit.pos_embed)
    with pytest.raises(InputError, match=r"has no conv_stem\.weight"):
        build("mobilenetv2").start_from_imagenet(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"junk")
    with pytest.raises(InputError, match="cannot read weights"):
        network.start_from_vit(str(tmp_path))


def test_a_bad_checkpoint_is_refused_with_the_cause(tmp_path):
    path = tmp_path / "checkpoint.pt"
    for content, cause in (({"version": 2}, "newer"), ([1], "not a"), ({"version": 1}, "resume")):
        torch.save(content, path)
        with pytest.raises(InputError, match=cause):
            load_network(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="truncated"):
        read_checkpoint(path)


@pytest.mark.slow
def test_the_paper_preset_learns_and_exports(tmp_path):
    torch.manual_seed(0)
    network, crop = build("paper"), torch.randn(1, 3, 224, 224)
    optimiser, losses = torch.optim.Adam(network.parameters(), 1e-6), []
    for _ in range(3):
        loss = (network(crop) - 2).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[2] < losses[1] < losses[0]
    assert all(parameter.grad.any() for parameter in network.parameters())
    manifest = Manifest(network="paper", input_shape=tuple(crop.shape), scale=32, rig="a test")
    save_onnx(network, manifest, tmp_path / "paper.onnx")
    got = load_score_model(tmp_path / "paper.onnx", "onnx").session.run(crop.numpy())
    assert got.item() == pytest.approx(network(crop).item(), abs=1e-4)
