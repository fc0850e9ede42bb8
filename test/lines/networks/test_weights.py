import json
import os
import pickle
import subprocess
import sys
import traceback

import numpy as np
import pytest
import safetensors.torch
import torch

from benchmarks.peer import kornia_network
from sold2_ros import LineDetector, Settings
from sold2_ros.lines.networks import weights
from support import FORMAT_2_WEIGHTS

PICTURE = np.random.default_rng(0).integers(0, 256, (136, 168), np.uint8)
SIZES = {"stem": 32, "fine": 32, "middle": 48, "coarse": 64, "fine_kernel": 3, "last": 32}


@pytest.fixture(scope="module")
def peer():
    return kornia_network()


def authors_keys(peer, prefix=""):
    state = {
        name.replace("conv_block_lst.2.0.", "conv_block_lst.2."): value for name, value in peer.state_dict().items()
    }
    state |= {name: torch.zeros(1) for name in ("w_junc", "w_heatmap", "w_desc")}
    return {prefix + name: value for name, value in state.items()}


FORMS = {
    "authors.tar": lambda peer, path: torch.save({"epoch": 9, "model_state_dict": authors_keys(peer, "module.")}, path),
    "old.tar": lambda peer, path: torch.save(
        {"model_state_dict": authors_keys(peer)}, path, _use_new_zipfile_serialization=False
    ),
    "kornia.pth": lambda peer, path: torch.save(peer.state_dict(), path),
    "hub.safetensors": lambda peer, path: safetensors.torch.save_file(authors_keys(peer), path),
    "no suffix": lambda peer, path: safetensors.torch.save_file(peer.state_dict(), path),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_hourglass_gives_kornias_maps_from_each_form_of_file(peer, tmp_path, form):
    FORMS[form](peer, tmp_path / form)
    detector = LineDetector(tmp_path / form, "cpu")
    with torch.no_grad():
        expected = peer(torch.from_numpy(PICTURE)[None, None] / 255)
    for found, name in zip(detector.maps(PICTURE), ("junctions", "heatmap"), strict=True):
        assert expected[name].std() > 0.001
        np.testing.assert_allclose(found, expected[name][0], rtol=1e-3, atol=1e-5)
    assert detector.settings == Settings.paper()
    junction_map, heatmap = detector.maps(PICTURE[:1, :1])
    assert junction_map.shape == heatmap.shape == (1, 1)


def wireframe_in_a_process(cache):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(cache)}
    script = "import sold2_ros; print(sold2_ros.LineDetector('wireframe').settings.candidates)"
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


def test_wireframe_is_taken_from_the_hubs_cache_at_the_pinned_revision(peer, tmp_path):
    snapshot = tmp_path / "models--kornia--sold2/snapshots/e405765e9c81c8c4c57bd2978cc65aaa290b65ff"
    snapshot.mkdir(parents=True)
    FORMS["hub.safetensors"](peer, snapshot / "sold2_wireframe.safetensors")
    assert wireframe_in_a_process(tmp_path).stdout == "pairs\n"


def test_a_failed_download_says_where_to_get_the_file_and_how_to_pass_it(tmp_path):
    error = wireframe_in_a_process(tmp_path).stderr
    assert "https://huggingface.co/kornia/sold2/resolve/e405765" in error
    assert "model:=PATH" in error


def test_incomplete_or_damaged_weights_never_run(peer, tmp_path):
    path, state = tmp_path / "weights.pth", peer.state_dict()
    name = "junction_decoder.convPb.bias"
    for changed, cause in [
        ({key: value for key, value in state.items() if key != name}, f"lacks 1, such as {name}"),
        (state | {name: torch.zeros(3)}, f"size mismatch for {name}"),
        (state | {name: state[name] * np.nan}, "NaN"),
        (state | {"other": torch.zeros(1)}, "unknown one, other"),
    ]:
        torch.save(changed, path)
        with pytest.raises(ValueError, match=cause):
            LineDetector(path)


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>Not found</html>", weights.BUNDLED.read_bytes()[:5000], pickle.dumps({"a": range(3)})],
    ids=len,
)
def test_other_files_are_refused_in_our_own_words(tmp_path, recwarn, content):
    (tmp_path / "model.bin").write_bytes(content)
    with pytest.raises(ValueError, match=r"model\.bin is not a safetensors file or a torch checkpoint") as raised:
        LineDetector(tmp_path / "model.bin")
    assert "weights_only" not in "".join(traceback.format_exception(raised.value))
    assert not recwarn.list


def description(**changes):
    fields = {"format_version": 2, "widths": [32, 48, 64], "settings": {}} | changes
    return json.dumps({name: value for name, value in fields.items() if value is not None})


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ("{", "not JSON"),
        ("null", "not a JSON object"),
        ("{}", "needs a format_version"),
        (description(format_version="2"), "needs a format_version"),
        (description(widths=None), "needs widths"),
        (description(widths=[32, 48]), "needs widths"),
        (description(widths=[32.0, 48, 64]), "needs widths"),
        (description(widths=[32, -48, 64]), "needs widths"),
        (description(widths=[32, 48, 5000]), r"call for a coarse.1.0.weight of the shape \[5000, 5000, 3, 3\]"),
        (description(format_version=3), "needs an architecture"),
        (description(format_version=3, architecture={"stem": 32}), "needs an architecture"),
        (description(format_version=3, architecture=SIZES | {"last": 0}), "needs an architecture"),
        (description(format_version=3, architecture=SIZES | {"stem": 9999}), "call for a fine.0.weight"),
        (description(settings=None), "needs settings"),
        (description(settings={"gain": 2}), "no setting 'gain'"),
        (description(settings={"max_gain": 0}), "max_gain must be a number from 1 to 1000"),
    ],
)
@pytest.mark.parametrize("read", [weights.load_network, weights.suited_settings])
def test_bad_metadata_is_refused_before_a_network_is_built(tmp_path, monkeypatch, read, metadata, cause):
    path = tmp_path / "model.safetensors"
    safetensors.torch.save_file(safetensors.torch.load_file(FORMAT_2_WEIGHTS), path, {"sold2_ros": metadata})
    monkeypatch.delattr(weights, "CompactNet")
    with pytest.raises(ValueError, match=rf"model\.safetensors has bad metadata: .*{cause}"):
        read(path)


@pytest.mark.parametrize("is_zipped", [True, False])
def test_a_checkpoint_cannot_run_code(tmp_path, is_zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"model_state_dict": MakesAFolder()}, tmp_path / "model.tar", _use_new_zipfile_serialization=is_zipped)
    with pytest.raises(ValueError, match="plain tensors"):
        LineDetector(tmp_path / "model.tar")
    assert not (tmp_path / "made").exists()


def test_an_old_checkpoint_that_is_cut_short_is_refused(peer, tmp_path):
    path = tmp_path / "old.tar"
    FORMS[path.name](peer, path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="damaged"):
        LineDetector(path)


def test_a_misspelt_model_lists_the_choices():
    with pytest.raises(FileNotFoundError, match="compact, wireframe or a weights file, and there is no file compakt"):
        LineDetector("compakt")


@pytest.mark.parametrize(("version", "advice"), [(99, "upgrade"), (1, "train it again")])
def test_another_format_is_refused(tmp_path, version, advice):
    metadata = {"sold2_ros": json.dumps({"format_version": version})}
    safetensors.torch.save_file({"a": torch.zeros(1)}, tmp_path / "other.safetensors", metadata)
    with pytest.raises(ValueError, match=f"format version {version}: {advice}"):
        LineDetector(tmp_path / "other.safetensors")


def test_the_bundled_model_is_small():
    assert weights.BUNDLED.stat().st_size < 3e6
