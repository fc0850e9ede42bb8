"""Pinhole views of a distorted image, in which straight edges are straight.

One view serves most lenses. A fisheye takes up to five faces of a cube, so that none of its field is lost.

A view is a pinhole at the camera's centre, turned by a rotation R whose rows are the view's axes. A ray r of the
camera is (x, y, z) = R r to the view, and meets its image plane at (x / z, y / z). A cube's face is the part of that
plane from -1 to 1.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.lines.images.resampling import Resampler
from sold2_ros.lines.images.seams import Rays, join_across_views
from sold2_ros.lines.images.working_image import inside_image
from sold2_ros.lines.networks.compact import CompactNet
from sold2_ros.lines.segments import Segments, concatenated

Rotation = NDArray[np.float64]

MIN_BEND = 0.5  # Pixels along the image's sides. Less than this breaks no line.
ONE_VIEW_REACH = 1.4  # The tangent of 54 degrees. Further out, one view is mostly stretched corners.
FACE_REACH = 1.0
SIDE_FACE_SCALE = 0.85  # The image falls mostly on a side face's edge, where a pinhole stretches it.
MIN_RAY_Z = np.cos(np.radians(125))  # Beyond any lens: the black corners round a fisheye's circle.
OVERLAP = 20  # Pixels by which a face reaches into the next.
SEAM_TOLERANCE = 1.2  # Pixels.
GRID_SIDE = 129  # The camera's field of view is sampled at this many points along each axis.
MAX_TRIM = 0.03  # The share by which a view's side may shrink, to spare the network a padded row of cells.
MAX_GROWTH = 10  # A view may have this many times the pixels of its image.


def _quarter_turns(about_x: int, about_y: int) -> Rotation:
    rotation, _ = cv2.Rodrigues(np.array([about_x, about_y, 0]) * np.pi / 2)
    return np.asarray(rotation, np.float64)


AHEAD = _quarter_turns(0, 0)
RIGHT = _quarter_turns(0, -1)
LEFT = _quarter_turns(0, 1)
DOWN = _quarter_turns(1, 0)
UP = _quarter_turns(-1, 0)


class View(NamedTuple):
    picture: Resampler  # Makes the view of a raw image.
    mask: torch.Tensor  # True where the raw image has pixels.
    pixel_to_ray: NDArray[np.float64]  # (x, y, 1) times this matrix is a ray in the camera's frame.

    def camera_rays(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        """The rays through the (N, 2, 2) ends of this view's segments. Their lengths are not 1."""
        return (pixels.reshape(-1, 2) @ self.pixel_to_ray[:2] + self.pixel_to_ray[2]).reshape(-1, 2, 3)


class ViewSet(NamedTuple):
    """The views that together cover one raw image."""

    camera: Camera  # At the working size.
    shape: tuple[int, int]
    views: list[View]

    def merged(self, found: Sequence[Segments]) -> Segments:
        """What was found in each view, best first, with its ends in the raw image."""
        rays = np.concatenate([view.camera_rays(part.endpoints) for view, part in zip(self.views, found, strict=True)])
        if len(self.views) == 1:
            return self._in_raw_image(found[0], rays)
        unit_rays = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
        view_numbers = np.repeat(np.arange(len(found)), [len(part) for part in found])
        segments = self._in_raw_image(*self._joined_at_seams(concatenated(found), unit_rays, view_numbers))
        return segments[np.argsort(-segments.scores, kind="stable")]

    def _in_raw_image(self, segments: Segments, rays: Rays) -> Segments:
        return segments.with_endpoints(inside_image(self.camera.pixels(rays), self.shape))

    def _joined_at_seams(
        self, segments: Segments, rays: Rays, view_numbers: NDArray[np.int64]
    ) -> tuple[Segments, Rays]:
        """A joined segment has its parts' mean score, and the other fields of its longest part."""
        is_at_seam = self._is_near_seam(rays[:, 0]) | self._is_near_seam(rays[:, 1])
        cosines = (rays[:, 0] * rays[:, 1]).sum(axis=1)
        longest_first = np.argsort(cosines, kind="stable")
        at_seam = longest_first[is_at_seam[longest_first]]
        parts = segments[at_seam]
        tolerance = SEAM_TOLERANCE / self.camera.fx
        joined_rays, scores, is_kept = join_across_views(rays[at_seam], parts.scores, view_numbers[at_seam], tolerance)
        all_segments = concatenated([segments[~is_at_seam], replace(parts, scores=scores)[is_kept]])
        return all_segments, np.concatenate([rays[~is_at_seam], joined_rays[is_kept]])

    def _is_near_seam(self, rays: Rays) -> NDArray[np.bool_]:
        """A ray's second largest component over its largest is how far out it meets its face. A seam is at 1."""
        components = np.sort(np.abs(rays), axis=-1)
        return components[..., 1] > components[..., 2] * (1 - 2 * OVERLAP / (SIDE_FACE_SCALE * self.camera.fx))


@lru_cache(maxsize=4)
def pinhole_views(
    camera: Camera, raw_shape: tuple[int, int], shape: tuple[int, int], device: torch.device
) -> ViewSet | None:
    """The views of an image that was resized from `raw_shape`, or None if it can be taken as it is."""
    if camera.is_pinhole:
        return None
    height, width = shape
    raw_height, raw_width = raw_shape
    camera = camera.cropped_and_resized(0, 0, width / raw_width, height / raw_height)
    if camera.bend(_sides(width, height)).max() < MIN_BEND:
        return None

    grid = _grid(np.linspace(0, width - 1, GRID_SIDE), np.linspace(0, height - 1, GRID_SIDE))
    rays = camera.rays(grid).reshape(-1, 3)
    points = _on_image_plane(rays, AHEAD, ONE_VIEW_REACH)
    if len(points) == len(rays):
        return ViewSet(camera, shape, [_view(camera, shape, AHEAD, points, 0, device)])

    rays = rays[rays[:, 2] > MIN_RAY_Z]
    views = []
    for rotation in (AHEAD, RIGHT, LEFT, DOWN, UP):
        points = _on_image_plane(rays, rotation, FACE_REACH)
        if len(points) > 0:
            views.append(_view(camera, shape, rotation, points, OVERLAP, device))
    return ViewSet(camera, shape, views) if views else None


def _sides(width: int, height: int) -> NDArray[np.float64]:
    """An image's four sides, as segments."""
    corners = np.array([[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]], np.float64)
    return np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)


def _grid(xs: NDArray[Any], ys: NDArray[Any]) -> NDArray[Any]:
    return np.dstack(np.meshgrid(xs, ys))


def _on_image_plane(rays: NDArray[Any], rotation: Rotation, reach: float) -> NDArray[np.float64]:
    """Where (N, 3) rays meet a view's image plane. Those further than `reach` out on either axis are left out."""
    turned = rays @ rotation.T
    is_within = np.abs(turned[:, :2]).max(axis=1) <= reach * turned[:, 2]
    return turned[is_within, :2] / turned[is_within, 2:]


def _view(
    camera: Camera, shape: tuple[int, int], rotation: Rotation, points: NDArray[Any], margin: int, device: torch.device
) -> View:
    """The view that just holds these points of its image plane, and a `margin` of pixels.

    The view ahead has the camera's focal lengths, so it is about as sharp in its middle as the raw image.
    """
    height, width = shape
    scale = 1 if rotation is AHEAD else SIDE_FACE_SCALE
    fx, fy = scale * camera.fx, scale * camera.fy
    pixels = points * (fx, fy)
    top_left = pixels.min(axis=0) - margin
    bottom_right = pixels.max(axis=0) + margin
    extent = bottom_right - top_left
    if not np.prod(extent + 1) < MAX_GROWTH * (height + OVERLAP) * (width + OVERLAP):
        raise ValueError(f"no real lens has the distortion {camera.distortion}: calibrate the camera again")

    full_width, full_height = (np.rint(extent) + 1).astype(int).tolist()
    view_width, view_height = _trimmed(full_width), _trimmed(full_height)
    cx, cy = (-top_left).tolist()
    pinhole = Camera(fx, fy, cx, cy).cropped_and_resized(0, 0, view_width / full_width, view_height / full_height)
    view_pixels = _grid(np.arange(view_width), np.arange(view_height))
    raw_pixels = camera.pixels(pinhole.rays(view_pixels) @ rotation).astype(np.float32)
    x, y = raw_pixels[..., 0], raw_pixels[..., 1]
    is_inside = (x > -0.5) & (y > -0.5) & (x < width - 0.5) & (y < height - 0.5)
    mask = torch.from_numpy(is_inside).to(device)
    intrinsics = np.array([[pinhole.fx, 0, pinhole.cx], [0, pinhole.fy, pinhole.cy], [0, 0, 1]])
    return View(Resampler(x, y, shape), mask, np.linalg.inv(intrinsics).T @ rotation)


def _trimmed(side: int) -> int:
    excess = side % CompactNet.size_step
    return side - excess if excess <= MAX_TRIM * side else side
