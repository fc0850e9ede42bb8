"""A team's members as Python threads, which run each body as written. A warp on a GPU shares the work likewise."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np

from sold2_ros.lines import backends
from support.kernels import every_kernel, launch_every_kernel, recorded_launches

MEMBERS = 3
INDICES = 40  # Of each launch, spread evenly: Python is slow.


class Team:
    def __init__(self):
        self._barrier, self._values, self._own = threading.Barrier(MEMBERS, timeout=20), {}, threading.local()

    def share(self, count):
        return range(self._own.number, count, MEMBERS)

    def meet(self):
        self._barrier.wait()

    def total(self, value):
        self._values[self._own.number] = value
        self.meet()
        result = sum(self._values[number] for number in range(MEMBERS))
        self.meet()
        return result

    def run(self, body, indices, arguments):
        def member(number):
            self._own.number = number
            for index in indices:
                body(index, *arguments)
                self.meet()

        with ThreadPoolExecutor(MEMBERS) as pool:
            list(pool.map(member, range(MEMBERS)))


def test_a_team_writes_what_one_thread_does(monkeypatch):
    every, team = recorded_launches(launch_every_kernel), Team()
    launches = {body: (count, arguments) for body, (count, in_teams, arguments) in every.items() if in_teams}
    assert {body.__name__ for body in launches} == every_kernel(backends.team_kernel)

    for body, (count, arguments) in launches.items():
        indices = range(0, count, count // INDICES + 1)
        alone, together = arguments, deepcopy(arguments)
        for index in indices:
            body(index, *alone)
        with monkeypatch.context() as patch:
            for name in ("share", "total", "meet"):
                patch.setitem(body.__globals__, name, getattr(team, name))
            team.run(body, indices, together)
        for found, expected in zip(together, alone, strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-5, err_msg=body.__name__)
