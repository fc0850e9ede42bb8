import numpy as np
import pytest
import torch

from sold2_ros.lines.networks.compact import Architecture, CompactNet
from sold2_ros.lines.networks.inference import Int8Inference
from sold2_ros.lines.networks.int8.tiles import MAX_PIXELS, tiles_of
from sold2_ros.lines.networks.weights import load_network
from support import FORMAT_2_WEIGHTS

MARGINS = (64, 48)


def wide_filters():
    torch.manual_seed(0)
    return CompactNet(Architecture(fine_kernel=9)).eval()


NETWORKS = {
    "bundled": lambda: load_network("compact"),
    "format 2": lambda: load_network(FORMAT_2_WEIGHTS),
    "wide filters": wide_filters,
}


@pytest.mark.parametrize("network", NETWORKS)
def test_any_number_of_cores_gives_exactly_the_same_maps(network, use_threads):
    inference = Int8Inference(NETWORKS[network]())
    greys = np.random.default_rng(0).integers(0, 256, (1, 95, 131), np.uint8).repeat(5, 1).repeat(5, 2)
    use_threads(1)
    whole = inference(greys)
    for cores in (2, 3, 4, 12):
        use_threads(cores)
        np.testing.assert_array_equal(inference(greys), whole)


@pytest.mark.parametrize("shape", [(16, 16), (16, 5008), (240, 320), (480, 640), (544, 960), (2160, 3840)])
@pytest.mark.parametrize("cores", [1, 2, 6, 64])
def test_each_pixel_is_written_once_and_no_tile_is_too_large(shape, cores):
    writes = np.zeros(shape, np.uint8)
    for rows, columns in tiles_of(shape, cores, MARGINS):
        writes[rows.start : rows.stop, columns.start : columns.stop] += 1
        assert (rows.end - rows.first) * (columns.end - columns.first) <= MAX_PIXELS
    assert (writes == 1).all()


@pytest.mark.parametrize(("cores", "count"), [(1, 1), (2, 2), (4, 4), (6, 6), (64, 12)])
def test_each_core_gets_a_tile_until_they_would_be_mostly_margin(cores, count):
    assert len(tiles_of((480, 640), cores, MARGINS)) == count
