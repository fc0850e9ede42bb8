"""The training photos, each with LSD's segments. The descriptor is for any detector's, so it needs no labels."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tqdm import tqdm

from sold2_ros.evaluation.lsd import lsd_segments
from sold2_ros.lines.images.working_image import working_image
from sold2_ros.lines.polylines import lengths_of
from sold2_ros.training.descriptor.pairs import Photo

if TYPE_CHECKING:
    from sold2_ros.training.library import Source

MAX_SIDE = 800
MIN_LENGTH = 10
MIN_SEGMENTS = 20

log = logging.getLogger(__name__)


def photos_with_segments(sources: Sequence["Source"]) -> list[Photo]:
    """Every usable picture, in grey."""
    photos = []
    for source in tqdm(sources, desc="Finding segments", unit="photo"):
        try:
            grey = working_image(source.read(), MAX_SIDE)
        except (OSError, ValueError) as error:
            log.warning("Skipped: %s", error)
            continue
        segments = lsd_segments(grey)
        segments = segments[lengths_of(segments) >= MIN_LENGTH]
        if len(segments) < MIN_SEGMENTS:
            log.warning("Skipped: %s has fewer than %d segments", source.name, MIN_SEGMENTS)
            continue
        photos.append(Photo(grey, segments))
    if not photos:
        raise ValueError(f"the input holds no readable photo with {MIN_SEGMENTS} line segments or more")
    return photos
