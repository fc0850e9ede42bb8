"""python -m benchmarks.lossy_network: a camera and the node on two test hosts, with 1% of packets lost each way.

The hosts are new network namespaces, which reach nothing else. It needs `unshare`, `ip` and /dev/net/tun.
"""

import fcntl
import multiprocessing
import os
import random
import select
import socket
import statistics
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from rclpy.qos import ReliabilityPolicy

from benchmarks.camera import FRAMES, NODE_COMMAND, film

LOSS = 0.01
MAX_PACKET_BYTES = 2048
CAMERA_HOST, NODE_HOST = "192.0.2.1", "192.0.2.2"
TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001
PROFILE = Path(__file__).parents[1] / "config" / "lossy_network.xml"
CASES = [
    (transport, reliability, profile)
    for transport, reliability in [("compressed", "reliable"), ("compressed", "best_effort"), ("raw", "reliable")]
    for profile in ("default", PROFILE.name)
]


def _tunnel(name: str) -> int:
    end = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TUN_NO_PI))
    return end


def _relay(one: int, other: int) -> None:
    """Passes packets between two tunnels, and drops some."""
    far_end = {one: other, other: one}
    chance = random.Random(0)
    with suppress(OSError):  # The node's host has gone.
        while True:
            readable, _, _ = select.select([one, other], [], [])
            for end in readable:
                packet = os.read(end, MAX_PACKET_BYTES)
                if chance.random() >= LOSS:
                    os.write(far_end[end], packet)


def _bring_up(device: str, address: str) -> str:
    return f"ip link set lo up; ip addr add {address}/24 dev {device}; ip link set {device} txqueuelen 5000 up"


def _run_case(transport: str, reliability: str, profile: str) -> None:
    """In the camera's namespace."""
    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": f"{CAMERA_HOST};{NODE_HOST}"}
    if profile != "default":
        os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = str(PROFILE)
    ends = _tunnel("camera"), _tunnel("node")
    # The node's shell reports that its namespace exists, waits for its tunnel, and reports that the link is up.
    script = f'echo; read go; {_bring_up("node", NODE_HOST)}; echo; exec "$@" 2>/dev/null'
    command = ["unshare", "--net", "sh", "-c", script, "sh", *NODE_COMMAND, "-p", f"image_transport:={transport}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as node:
        try:
            node.stdout.readline()
            subprocess.run(
                f"ip link set node netns {node.pid}; {_bring_up('camera', CAMERA_HOST)}", shell=True, check=True
            )
            node.stdin.write(b"\n")
            node.stdout.readline()
            multiprocessing.get_context("fork").Process(target=_relay, args=ends, daemon=True).start()
            latencies = film(transport, ReliabilityPolicy[reliability.upper()])
        finally:
            node.terminate()
    median = f"{statistics.median(latencies):.0f}" if latencies else ""
    print(f"| {transport}, {reliability} | {profile} | {len(latencies) / FRAMES:.0%} | {median} |", flush=True)


if __name__ == "__main__":
    interfaces = [name for _, name in socket.if_nameindex()]
    is_in_new_namespace = interfaces == ["lo"]
    if len(sys.argv) > 1 and is_in_new_namespace:
        _run_case(*sys.argv[1:])
    else:
        print("| Camera | DDS profile | Answered | Latency, ms |\n|---|---|--:|--:|", flush=True)
        for case in CASES:
            subprocess.run(
                ["unshare", "--map-root-user", "--net", sys.executable, "-m", __spec__.name, *case], check=True
            )
