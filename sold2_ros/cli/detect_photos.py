"""`sold2 detect` on image files and folders."""

import argparse
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sold2_ros.cli.flags import detector_of, given, model_files
from sold2_ros.cli.interruption import Interruption
from sold2_ros.cli.outputs import check_outputs, opened_output, settings_files
from sold2_ros.cli.tables import DECIMALS_RAYS, Result, write_table
from sold2_ros.lines.images.overlay import draw_overlay
from sold2_ros.lines.segments import Segments
from sold2_ros.messages.camera_info import Calibration, read_calibration
from sold2_ros.pipelines.lines.directions import DirectionFinder, Directions
from sold2_ros.pipelines.lines.masks import Mask, UserMask
from sold2_ros.pipelines.lines.settings import Region
from sold2_ros.recordings.calibration_file import read_calibration_file
from sold2_ros.recordings.photos import find_photos, read_photo, write_picture
from sold2_ros.runtime.parallel import parallel_map

OVERLAY_SUFFIX = ".lines.png"

log = logging.getLogger(__name__)


def detect_in_photos(options: argparse.Namespace, format_name: str) -> int:
    """Returns the exit status, which is 1 if any photo could not be read, or does not fit the mask or calibration."""
    photos = _photos(options.inputs)
    overlays = _overlay_paths(photos, options.overlays) if options.overlays else {}
    inputs = photos + model_files(options) + settings_files(options.mask, options.calibration)
    check_outputs([*overlays.values(), options.output], inputs, options.overwrite)
    user_mask = UserMask(Region(**given(options, Region)))
    info = read_calibration_file(Path(options.calibration).expanduser()) if options.calibration else None
    is_rectified = options.image_is == "rectified"
    detector = detector_of(options)
    unreadable: list[Path] = []

    def detect_in(photo: Path) -> Result | None:
        try:
            image = read_photo(photo)
            mask = _mask_for(photo, image.shape, user_mask)
            calibration = _calibration_for(photo, image.shape, info, is_rectified)
        except (OSError, ValueError) as error:
            log.error("Skipped: %s", error)
            unreadable.append(photo)
            return None
        segments = detector(image, calibration.camera, mask)
        directions = DirectionFinder().find(segments, calibration) if options.manhattan else None
        if photo in overlays:
            write_picture(overlays[photo], _drawn(image, segments, calibration, directions))
        height, width = image.shape[:2]
        result = Result({"image": str(photo), "width": width, "height": height}, segments.table())
        return with_directions(result, directions)

    with Interruption() as interruption, opened_output(options.output) as stream:
        results = parallel_map(detect_in, interruption.until(photos))
        # The bar shows only on a terminal, and only after a second.
        progress = tqdm(results, total=len(photos), unit="image", delay=1, disable=None)
        write_table(format_name, (result for result in progress if result is not None), stream)
    return 1 if unreadable else 0


def with_directions(result: Result, directions: Directions | None) -> Result:
    if directions is None:
        return result
    rotation = None if directions.rotation is None else directions.rotation.round(DECIMALS_RAYS).tolist()
    return result._replace(
        labels={**result.labels, "rotation": rotation},
        segments=np.column_stack([result.segments, directions.segments.labels]),
        columns=(*result.columns, "direction"),
    )


def _mask_for(photo: Path, shape: tuple[int, ...], user_mask: UserMask) -> Mask | None:
    try:
        return user_mask.for_image(shape)
    except ValueError as error:
        raise ValueError(f"{photo}: {error}") from error


def _calibration_for(photo: Path, shape: tuple[int, ...], info: Any | None, is_rectified: bool) -> Calibration:
    height, width = shape[:2]
    calibration = read_calibration(info, width, height, is_rectified)
    if info is not None and calibration.problem:  # Most often, the photo was taken upright.
        raise ValueError(
            f"{photo}: the calibration is for {info.width}x{info.height}, another shape than the {width}x{height} image"
        )
    return calibration


def _drawn(
    image: NDArray[Any], segments: Segments, calibration: Calibration, directions: Directions | None
) -> NDArray[Any]:
    if directions is not None:
        return directions.drawn_on(image, calibration)
    return draw_overlay(image, segments if calibration.camera is None else calibration.camera.curves(segments))


def _photos(inputs: list[Path]) -> list[Path]:
    """Each image once, without the overlays that an earlier run left in a folder."""
    by_absolute_path = {}
    for path in inputs:
        for photo in find_photos(path):
            was_named = photo == path
            if was_named or OVERLAY_SUFFIX not in photo.name:
                by_absolute_path[os.path.abspath(photo)] = photo
    if not by_absolute_path:
        raise ValueError(f"found no images but overlays ({OVERLAY_SUFFIX})")
    return list(by_absolute_path.values())


def _overlay_paths(photos: list[Path], folder: Path) -> dict[Path, Path]:
    """Subfolders and suffixes are kept, so no two images share an overlay."""
    root = os.path.commonpath([os.path.abspath(photo.parent) for photo in photos])
    return {photo: folder / f"{os.path.relpath(photo, root)}{OVERLAY_SUFFIX}" for photo in photos}
