"""One call from an image and its segments to their descriptors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.errors import DeviceError
from sold2_ros.geometry.camera import Camera
from sold2_ros.lines.description.inference import DescriptorInference
from sold2_ros.lines.description.network import DESCRIPTOR_SIZE, DescriptorNet
from sold2_ros.lines.description.patches import cut_patches, pyramid_of
from sold2_ros.lines.description.samples import Samples, samples_along
from sold2_ros.lines.detection.trial import LEFT, RIGHT, SHAPE, TOP, trial_picture
from sold2_ros.lines.images.working_image import rescaled, working_image
from sold2_ros.lines.polarity import is_backwards, turned_round
from sold2_ros.lines.polylines import clipped, polylines_of, resized_camera
from sold2_ros.lines.segments import Segments
from sold2_ros.runtime.device import CPU

TRIAL_TOLERANCE = 0.02  # A GPU may multiply with a 10-bit mantissa.


@dataclass(frozen=True, eq=False)
class DescribedSegments(Segments):
    """Segments with what a matcher needs to know of them.

    `descriptors` is (N, 64): unit vectors, whose dot product says how alike two segments look.
    `spans` is (N, 2, 2): the part of each that is in the image, at the working size, brighter side on the left.
    `bends` is (N,): how many pixels a lens bends each away from its span.
    """

    descriptors: NDArray[np.float32]
    spans: NDArray[np.float32]
    bends: NDArray[np.float32]


class Describer:
    def __init__(self, network: DescriptorNet, device: torch.device) -> None:
        self._device = device
        self._inference = DescriptorInference(network, device)

    @classmethod
    def proven_on(cls, device: torch.device, network: DescriptorNet) -> "Describer":
        """Raises unless a GPU gives the CPU's descriptors for a trial picture."""
        describer = cls(network, device)
        if device.type != "cpu":
            difference = describer._trial() - cls(network, CPU)._trial()
            if not np.abs(difference).max() < TRIAL_TOLERANCE:
                raise DeviceError(f"the line descriptors on {device} differ from the CPU's. Use device 'cpu'.")
        return describer

    def __call__(
        self, image: NDArray[Any], segments: Segments, camera: Camera | None, max_side: int
    ) -> DescribedSegments:
        grey = working_image(image, max_side)
        spans = rescaled(clipped(segments.endpoints, image.shape), image.shape, grey.shape)
        polylines = polylines_of(spans, resized_camera(camera, image.shape, grey.shape))
        backwards = is_backwards(grey, polylines)
        descriptors = self._descriptors(grey, samples_along(polylines, backwards))
        bends = polylines.bends(spans)
        return DescribedSegments(
            segments.endpoints, segments.scores, descriptors, turned_round(spans, backwards), bends
        )

    def _descriptors(self, grey: NDArray[Any], samples: Samples) -> NDArray[np.float32]:
        if len(samples.counts) == 0:
            return np.empty((0, DESCRIPTOR_SIZE), np.float32)
        patches = cut_patches(pyramid_of(grey, self._device), samples.frames)
        return self._inference(patches, samples.counts)

    def _trial(self) -> NDArray[np.float32]:
        top_side = Segments(np.array([[[LEFT, TOP], [RIGHT, TOP]]], np.float32), np.ones(1, np.float32))
        return self(trial_picture(), top_side, camera=None, max_side=max(SHAPE)).descriptors
