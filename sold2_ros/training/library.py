"""The training photos and their labels, which are kept on disk because they take minutes to make."""

import hashlib
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from sold2_ros.files import written_whole
from sold2_ros.lines.working_image import working_image
from sold2_ros.photos import find_photos, read_photo
from sold2_ros.training.crops import CROP, Labelled
from sold2_ros.training.labels import label_photo
from sold2_ros.training.recipe import Recipe

MAX_SIDE = 800
MIN_SIDE = 2 * CROP  # Room for a turned and shrunken crop.

log = logging.getLogger(__name__)


def labelled_photos(folder: Path, cache: Path, recipe: Recipe) -> list[Labelled]:
    """Every usable photo below `folder`, in grey, with its segments."""
    paths = find_photos(folder)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        results = pool.map(partial(_labelled, cache=cache, recipe=recipe), paths)
        photos = [each for each in tqdm(results, "Labelling", len(paths), unit="photo") if each]
    if not photos:
        raise ValueError(f"{folder} holds no readable photo of at least {MIN_SIDE} pixels a side")
    return photos


def _labelled(path: Path, cache: Path, recipe: Recipe) -> Labelled | None:
    try:
        photo = working_image(read_photo(path), MAX_SIDE)
    except (OSError, ValueError) as error:
        log.warning("Skipped: %s", error)
        return None
    if min(photo.shape) < MIN_SIDE:
        log.warning("Skipped: %s is under %d pixels on one side", path, MIN_SIDE)
        return None
    digest = hashlib.sha256(photo.tobytes()).hexdigest()[:16]
    stored = cache / f"{digest}-{recipe.views}-{recipe.seed}.npy"
    if not stored.exists():
        segments = label_photo(photo, recipe.views, np.random.default_rng([recipe.seed, int(digest, 16)]))
        with written_whole(stored) as partial_file, partial_file.open("wb") as file:
            np.save(file, segments)
    return photo, np.load(stored)
