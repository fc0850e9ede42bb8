"""What several tests share."""

from pathlib import Path

# The bundled model of the first release. It is also the teacher of today's.
FORMAT_2_WEIGHTS = Path(__file__).with_name("format_2.safetensors")
