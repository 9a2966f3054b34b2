"""Simulated axes for tests of how they are moved."""

import numpy as np

from focuslock.sim import Motor, VirtualClock
from focuslock.sim.motor import SimAxis


def sim_axis(start=300.0, **faults):
    motor = Motor(repeatability=0, **faults)
    return SimAxis(motor, start, VirtualClock(), np.random.default_rng(0))


def recorded(axis):
    """Return a list that gains the target of each move that `axis` is given."""
    targets, move_to = [], axis.move_to
    axis.move_to = lambda to: (targets.append(to), move_to(to))
    return targets
