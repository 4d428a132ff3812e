"""Simulate one data set. Its name keys its random stream, so every set is independent of the others."""

from koopmake.jobs.task import Task
from koopmake.netcdf import Streamed
from koopmake.pde.settings import Simulation
from koopmake.pde.simulation import simulate
from koopmake.seeds import random_stream


def run(task: Task) -> Streamed:
    return simulate(Simulation(**task.settings), random_stream(task.seed, task.name))
