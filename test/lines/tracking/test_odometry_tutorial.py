import re
import runpy
import sys

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sold2_ros.demo import room
from support.room import room_depth, room_picture
from tools.catalogue import ROOT

PHASES = [number / 30 for number in range(9)]


def test_the_tutorials_program_follows_the_rooms_camera(tmp_path, monkeypatch, capsys):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/line_odometry.md").read_text(), re.DOTALL)
    (tmp_path / "line_odometry.py").write_text(program)
    for name, render in (("rgb", room_picture), ("depth", room_depth)):
        (tmp_path / name).mkdir()
        for number, phase in enumerate(PHASES):
            cv2.imwrite(str(tmp_path / name / f"{number}.png"), render(phase))
    intrinsics = room.CAMERA.fx, room.CAMERA.fy, room.CAMERA.cx, room.CAMERA.cy
    monkeypatch.setattr(sys, "argv", ["line_odometry.py", str(tmp_path), *map(str, intrinsics)])
    runpy.run_path(str(tmp_path / "line_odometry.py"), run_name="__main__")

    found = np.loadtxt(capsys.readouterr().out.splitlines())
    truth = np.array([np.linalg.inv(room.pose(0)) @ room.pose(phase) for phase in PHASES])
    turns = Rotation.from_quat(found[:, 3:]).inv() * Rotation.from_matrix(truth[:, :3, :3])
    assert np.linalg.norm(truth[-1, :3, 3]) > 0.25
    assert np.linalg.norm(found[:, :3] - truth[:, :3, 3], axis=1).max() < 0.02
    assert np.degrees(turns.magnitude()).max() < 0.3
