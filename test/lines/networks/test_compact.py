import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional

from sold2_ros.lines.networks.gradient import relative_gradient, relative_gradient_in_torch, relative_gradient_of_bytes


@pytest.mark.parametrize("shape", [(1, 8, 8), (3, 24, 52)])
def test_the_gradient_is_a_gaussians_derivative_over_its_local_mean(shape):
    images = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    offsets = np.arange(-2, 3)
    smooth = cv2.getGaussianKernel(5, 0.8**0.5).ravel()
    along_x = np.outer(smooth, offsets * smooth / (offsets**2 @ smooth))
    filters = torch.tensor(np.array([[along_x], [along_x.T]])).float()
    magnitudes = functional.conv2d(images[:, None], filters).norm(dim=1)
    means = functional.avg_pool2d(magnitudes, 12, stride=4, padding=4, count_include_pad=False)
    expected = magnitudes / (means.repeat_interleave(4, 1).repeat_interleave(4, 2) + 0.003) - 1
    torch.testing.assert_close(relative_gradient(images), expected)
    torch.testing.assert_close(relative_gradient_in_torch(images), expected)


def test_bytes_have_the_gradient_of_their_floats():
    faint = torch.randint(100, 104, (2, 28, 44), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    of_bytes = [relative_gradient_of_bytes(image) for image in faint.numpy()]
    np.testing.assert_allclose(of_bytes, relative_gradient(faint / 255), atol=1e-4, rtol=0)
