import os
from pathlib import Path

import pytest
import torch

from sold2_ros import LineDetector

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Without it, a field of the wrong type is sent as garbage.
pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session")
def detector():
    return LineDetector(device="cpu")


@pytest.fixture(scope="session")
def format_2_detector():
    from support import FORMAT_2_WEIGHTS  # After pytest has been told to rewrite its assertions.

    return LineDetector(FORMAT_2_WEIGHTS, "cpu")


@pytest.fixture(scope="session")
def data():
    """Real photos and recordings, which are not part of this repository."""
    if not os.environ.get("SOLD2_TEST_DATA"):
        pytest.skip("SOLD2_TEST_DATA is not set")
    return Path(os.environ["SOLD2_TEST_DATA"])


@pytest.fixture
def use_threads():
    """Sets how many threads torch and the kernels have, until the test ends."""
    threads = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(threads)
