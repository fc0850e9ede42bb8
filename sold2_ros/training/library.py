"""The training photos and their labels, which are kept on disk because they take minutes to make."""

import hashlib
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from sold2_ros.files import written_whole
from sold2_ros.lines.images.working_image import working_image
from sold2_ros.recordings.pictures import Source
from sold2_ros.training.crops import Labelled
from sold2_ros.training.labels import Teacher, label_photo
from sold2_ros.training.recipe import Recipe
from sold2_ros.training.twin_views import CROP

MAX_SIDE = 800
MIN_SIDE = 3 * CROP // 2  # Room for a turned crop.

log = logging.getLogger(__name__)


def labelled_photos(sources: list[Source], cache: Path, recipe: Recipe, teacher: Teacher) -> list[Labelled]:
    """Every usable picture, in grey, with its segments."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        results = pool.map(partial(_labelled, cache=cache, recipe=recipe, teacher=teacher), sources)
        progress = tqdm(results, desc="Labelling", total=len(sources), unit="photo")
        photos = [photo for photo in progress if photo is not None]
    if not photos:
        raise ValueError(f"the input holds no readable photo of at least {MIN_SIDE} pixels a side")
    return photos


def _labelled(source: Source, cache: Path, recipe: Recipe, teacher: Teacher) -> Labelled | None:
    """None if the picture is skipped."""
    try:
        photo = working_image(source.read(), MAX_SIDE)
    except (OSError, ValueError) as error:
        log.warning("Skipped: %s", error)
        return None
    if min(photo.shape) < MIN_SIDE:
        log.warning("Skipped: %s is under %d pixels on one side", source.name, MIN_SIDE)
        return None
    return photo, _cached_labels(photo, cache, recipe, teacher)


def _cached_labels(photo: NDArray[np.uint8], cache: Path, recipe: Recipe, teacher: Teacher) -> NDArray[np.float32]:
    digest = hashlib.sha256(photo.tobytes()).hexdigest()[:16]
    teacher_folder = cache / quote(recipe.teacher, safe="")  # A teacher may be a path, with slashes.
    stored = teacher_folder / f"{digest}-{recipe.views}-{recipe.seed}.npy"
    if not stored.exists():
        rng = np.random.default_rng([recipe.seed, int(digest, 16)])
        segments = label_photo(photo, teacher, recipe.views, rng)
        with written_whole(stored) as partial_file, partial_file.open("wb") as file:
            np.save(file, segments)
    return np.load(stored)
