"""Names a kernel's entry in Numba's compile cache."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path


def cache_name(body: Callable[..., None]) -> str:
    """Numba watches only the launcher's own file, so the name must change with the kernels."""
    return f"{body.__name__}_{_digest(Path(body.__code__.co_filename).parent)}"


@cache
def _digest(folder: Path) -> str:
    backends = Path(__file__).parent
    sources = sorted(
        {source for each in (folder, backends, backends.with_name("stages")) for source in each.glob("*.py")}
    )
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
