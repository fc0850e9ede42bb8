import pytest
import torch

from sold2_ros.kernels.arrays import true_indices


@pytest.mark.parametrize("share", [0, 0.1, 1])
@pytest.mark.parametrize("capacity", [1, 30, 500])
def test_a_list_of_fixed_length_needs_no_nonzero_static(monkeypatch, share, capacity):
    mask = torch.rand(7, 2, 19, generator=torch.Generator().manual_seed(0)) < share
    expected = torch.nonzero_static(mask.view(-1), size=capacity).view(-1)
    monkeypatch.delattr(torch, "nonzero_static")  # JetPack's torch cannot run it on a GPU.
    monkeypatch.setattr(torch.Tensor, "nonzero_static", None)
    assert true_indices(mask, capacity).tolist() == expected.tolist()
