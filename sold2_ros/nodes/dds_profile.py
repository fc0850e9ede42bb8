"""Chooses the Fast DDS profile under which large messages reach our programs.

A sender with default settings has 0.5 MB of shared memory. It writes a frame's later fragments over its first ones,
often before a receiver has woken. A reliable sender repeats them, late, and a best-effort one loses the frame.
"""

import os
from importlib.metadata import version
from pathlib import Path

OLD_VARIABLE, NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
SOCKET_LIMIT_FILE = Path("/proc/sys/net/core/rmem_max")
MIN_SOCKET_BYTES = 4 * 2**20  # Linux doubles it, which holds a colour frame of 1080p.


def make_room_for_large_messages() -> None:
    """Take one of our profiles, unless the user has one of their own."""
    if OLD_VARIABLE in os.environ or NEW_VARIABLE in os.environ:
        return
    is_kilted_or_later = int(version("rclpy").partition(".")[0]) >= 9
    variable = NEW_VARIABLE if is_kilted_or_later else OLD_VARIABLE
    takes_udp = has_large_sockets() and not _are_transports_chosen()
    os.environ[variable] = str(Path(__file__).with_name("large_sockets.xml" if takes_udp else "large_images.xml"))


def has_large_sockets() -> bool:
    """With smaller ones, UDP would lose frames that a well set-up sender's shared memory holds."""
    return SOCKET_LIMIT_FILE.exists() and int(SOCKET_LIMIT_FILE.read_text()) >= MIN_SOCKET_BYTES


def _are_transports_chosen() -> bool:
    """Whether the user has chosen them. On Humble, a second UDP transport would defeat ROS_LOCALHOST_ONLY."""
    return "FASTDDS_BUILTIN_TRANSPORTS" in os.environ or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
