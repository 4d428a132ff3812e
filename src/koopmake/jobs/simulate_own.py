"""Simulate the exponax equation that a user's config names."""

from koopmake.jobs.task import Task
from koopmake.netcdf import Streamed
from koopmake.pde.own_settings import OwnSimulation
from koopmake.pde.own_simulation import simulate_own
from koopmake.seeds import random_stream


def run(task: Task) -> Streamed:
    return simulate_own(OwnSimulation(**task.settings), random_stream(task.seed, task.name))
