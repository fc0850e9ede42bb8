import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from sold2_ros.cli import main
from sold2_ros.lines.networks.inference import FloatInference
from sold2_ros.lines.networks.weights import load_network
from support.scenes import polygon_picture


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "network.onnx"
    assert main(["export", "-o", str(path)]) == 0
    return path


@pytest.mark.parametrize(("count", "width", "height"), [(1, 640, 480), (3, 333, 217), (1, 16, 16), (1, 21, 70)])
def test_the_file_gives_the_networks_maps_at_any_size(exported, count, width, height):
    noise = np.random.default_rng(0).integers(0, 8, (count, height, width), np.uint8)
    greys = cv2.resize(polygon_picture(), (width, height)) + noise
    session = onnxruntime.InferenceSession(exported, providers=["CPUExecutionProvider"])
    found = session.run(["junction_maps", "heatmaps"], {"images": greys[:, None] / np.float32(255)})
    expected = FloatInference(load_network("compact"), torch.device("cpu"))(greys)
    np.testing.assert_allclose(found, torch.stack(expected), atol=1e-3)


def test_the_file_has_only_standard_operators_and_no_paths(exported):
    model = onnx.load(exported)
    onnx.checker.check_model(model)
    assert {node.domain for node in model.graph.node} == {""}
    assert b".py" not in exported.read_bytes()


def test_an_existing_file_is_kept(exported, capsys):
    before = exported.read_bytes()
    assert main(["export", "-o", str(exported)]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert exported.read_bytes() == before
