from itertools import islice

import numpy as np
import torch

from sold2_ros.training.crops import GPU_PAIRS_AT_ONCE, Batch, Crops
from sold2_ros.training.shapes import shapes_picture


def test_a_gpu_that_resumes_inside_a_group_of_steps_gets_the_batches_of_an_unbroken_run(monkeypatch):
    def numbered_crops(step, pairs):
        numbers = 2 * step * pairs_a_step + torch.arange(2 * pairs)
        return Batch(*[numbers] * len(Batch._fields))

    pairs_a_step = GPU_PAIRS_AT_ONCE // 4
    crops = Crops([shapes_picture(np.random.default_rng(0))], shapes=0, seed=0, device=torch.device("cpu"))
    monkeypatch.setattr(crops, "_device", torch.device("cuda"))
    monkeypatch.setattr(crops, "batch", numbered_crops)
    for first_step in (1, 4, 7):
        for step, batch in enumerate(islice(crops.batches(first_step, pairs_a_step), 9), first_step):
            assert torch.equal(batch.images, numbered_crops(step, pairs_a_step).images)
