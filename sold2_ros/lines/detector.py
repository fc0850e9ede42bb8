"""One call from an image to its line segments."""

import os
import pickle
from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sold2_ros.geometry.camera import Camera, warm_up_lenses
from sold2_ros.kernels.arrays import on_host
from sold2_ros.kernels.capture import CapturedWork
from sold2_ros.lines.detection.graphs import GraphCache
from sold2_ros.lines.detection.pipeline import run_stages
from sold2_ros.lines.detection.trial import PRESETS, prove_gpu, trial_maps, trial_picture
from sold2_ros.lines.images.resampling import warm_up_resampling
from sold2_ros.lines.images.seams import warm_up_joining
from sold2_ros.lines.images.views import View, ViewSet, pinhole_views
from sold2_ros.lines.images.working_image import rescaled, working_image
from sold2_ros.lines.lifting.lift import lift_segments
from sold2_ros.lines.networks.inference import fastest_inference
from sold2_ros.lines.networks.weights import Network, load_network, suited_settings
from sold2_ros.lines.polarity import oriented
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.selection import best_supported, cut_at_mask, working_mask
from sold2_ros.lines.settings import Settings
from sold2_ros.runtime.device import choose_device
from sold2_ros.runtime.forks import fork_safe
from sold2_ros.runtime.parallel import parallel_map

GPU_BATCH = 8
MAX_CHANNELS = 4
WARM_UP_TILES = (6, 7)  # Makes the trial picture as large as most frames, so that their memory is allocated too.


class LineDetector:
    """Finds line segments in grey or BGR images of any size.

    `model` is "compact", "wireframe" or the path of a weights file. `device` is "auto", "cpu", "cuda" or "cuda:N".
    With `settings=None` the model gets the settings that suit it. `settings` may be replaced between calls.
    A detector can be copied and pickled, and on a CPU it works in a forked process.
    """

    @fork_safe
    def __init__(
        self, model: str | os.PathLike[str] = "compact", device: str = "auto", settings: Settings | None = None
    ) -> None:
        network = load_network(model)
        self._set_up(network, device, suited_settings(model) if settings is None else settings)

    def _set_up(self, network: Network, device: str, settings: Settings) -> None:
        self.settings = settings
        self.device, self.device_reason = choose_device(device, lambda gpu: prove_gpu(network, settings, gpu))
        self._network = network
        self._wanted_device = device
        self._inference = fastest_inference(network, self.device)
        self._graphs = GraphCache(self._inference, CapturedWork, is_enabled=self.device.type == "cuda")

    def __getstate__(self) -> tuple[bytes, str, Settings]:
        """The weights go as bytes. As tensors, multiprocessing would move them into shared memory."""
        return pickle.dumps(self._network), self._wanted_device, self.settings

    @fork_safe
    def __setstate__(self, state: tuple[bytes, str, Settings]) -> None:
        network, device, settings = state
        self._set_up(pickle.loads(network), device, settings)

    @fork_safe
    def __call__(self, image: NDArray[Any], camera: Camera | None = None, mask: ArrayLike | None = None) -> Segments:
        """With the `camera` of a distorted image, an edge that is straight in the world is one segment.

        `mask` has the image's height and width, and is not 0 where lines are wanted.
        """
        settings = self.settings  # Another thread may replace them during the call.
        grey = working_image(image, settings.max_side, settings.enlargement)
        wanted = None if mask is None else working_mask(mask, image.shape, grey.shape)
        view_set = None if camera is None else pinhole_views(camera, image.shape[:2], grey.shape, self.device)
        if view_set is None:
            found = self._segments_in(grey, settings)
        else:
            found = self._segments_in_views(grey, view_set, settings)
        if wanted is not None:
            lens = None if view_set is None else view_set.camera
            parts = cut_at_mask(found, wanted, lens, settings.min_length)
            found = oriented(parts, grey, lens)  # A part's brighter side may differ from its whole's.
        return _finished(image, grey, found, settings)

    def batch(self, images: Sequence[NDArray[Any]] | NDArray[Any]) -> list[Segments]:
        """Each image's segments. A CPU gives each image a core. A GPU passes those of one size through together."""
        _refuse_single_image(images)
        if self.device.type == "cpu":
            return list(parallel_map(self, images))
        settings = self.settings
        greys = [working_image(image, settings.max_side, settings.enlargement) for image in images]
        found: list[Segments] = []
        for _, same_size in groupby(greys, key=np.shape):
            while chunk := list(islice(same_size, GPU_BATCH)):
                found += self._graphs.segments(np.stack(chunk), settings)
        frames = zip(images, greys, found, strict=True)
        return [_finished(image, grey, oriented(segments, grey), settings) for image, grey, segments in frames]

    @fork_safe
    def maps(self, image: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The junction map and the line heatmap: (H, W) probabilities at the working size."""
        grey = working_image(image, self.settings.max_side, self.settings.enlargement)
        junction_maps, heatmaps = self._inference(grey[None])
        return on_host(junction_maps[0]), on_host(heatmaps[0])

    @fork_safe
    def warm_up(self) -> None:
        """Compile or load every kernel, so that no later image, setting, lens or depth image waits for one."""
        picture = np.tile(trial_picture(), WARM_UP_TILES)
        self(picture, mask=np.ones_like(picture))
        for preset in PRESETS:
            run_stages(*trial_maps(self.device), preset)
        lift_segments([], np.zeros((2, 2), np.float32), Camera(1, 1, 0, 0))
        warm_up_lenses()
        warm_up_resampling()
        warm_up_joining()

    def _segments_in(self, picture: NDArray[Any], settings: Settings, mask: Tensor | None = None) -> Segments:
        (found,) = self._graphs.segments(picture[None], settings, mask)
        return oriented(found, picture)

    def _segments_in_views(self, grey: NDArray[Any], view_set: ViewSet, settings: Settings) -> Segments:
        def segments_in(view: View) -> Segments:
            return self._segments_in(view.picture(grey), settings, view.mask)

        # A fisheye's views are too small for several cores to share one well.
        for_each = parallel_map if self.device.type == "cpu" else map
        return view_set.merged(list(for_each(segments_in, view_set.views)))


def _refuse_single_image(images: Sequence[NDArray[Any]] | NDArray[Any]) -> None:
    """Iterating over one image would give its rows, and each row of a colour image passes for a narrow grey one."""
    if not isinstance(images, np.ndarray):
        return
    is_grey_image = images.ndim == 2
    is_colour_image = images.ndim == 3 and images.shape[2] <= MAX_CHANNELS
    if is_grey_image or is_colour_image:
        raise ValueError(
            f"batch takes several images, but {images.shape} is the shape of one: "
            "call detector(image), or pass a list of images"
        )


def _finished(image: NDArray[Any], grey: NDArray[Any], found: Segments, settings: Settings) -> Segments:
    """The segments that the settings keep, in the image's pixels."""
    kept = best_supported(found, settings.max_segments)
    return kept.with_endpoints(rescaled(kept.endpoints, grey.shape, image.shape))
