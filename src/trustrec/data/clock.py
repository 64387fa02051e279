"""The present, as the data tells it: the time of the latest liked rating that can be believed."""

import time

import numpy as np

from trustrec.data.rows import Rows, ungroup

DAY = 86_400.0
_LONGEST_LEAP = 30 * DAY  # one account alone cannot move the present further than this


class Clock:
    """Only liked ratings move it, so a bad rating makes nothing else look older or newer.

    A time that is ahead of the machine's clock is not believed, unless most times are.
    """

    def __init__(self, by_user: Rows, liked_from: float) -> None:
        self._latest = self._runner_up = -np.inf
        """The latest time, and the latest of any other account."""
        self._leader = -1
        self._simulated = False
        self.waiting = np.inf
        """The earliest liked rating that lies beyond the present."""
        if not len(by_user.time):
            return
        rated = ungroup(by_user)
        users, times = (column[rated.value >= liked_from] for column in (rated.row, rated.time))
        self._simulated = bool(2 * np.count_nonzero(times > self._horizon) > len(times))
        believed = np.where(times <= self._horizon, times, -np.inf)
        if len(times):
            self._leader, self._latest = int(users[believed.argmax()]), float(believed.max())
            self._runner_up = float(believed[users != self._leader].max(initial=-np.inf))
            self.waiting = float(times[times > self.present].min(initial=np.inf))

    @property
    def _horizon(self) -> float:
        return np.inf if self._simulated else time.time() + DAY

    @property
    def present(self) -> float:
        """Seconds since 1970, or minus infinity where nothing is dated."""
        leaps = self._latest - _LONGEST_LEAP > self._runner_up > -np.inf
        return self._runner_up if leaps else self._latest

    def observe(self, user: int, when: float) -> None:
        """Take in a liked rating."""
        if when <= self._horizon:
            if user != self._leader:
                self._runner_up = max(self._runner_up, min(when, self._latest))
            if when > self._latest:
                self._leader, self._latest = user, when
        if when > self.present:
            self.waiting = min(self.waiting, when)
