"""The set-up of a process that computes. NumPy and JAX read their part when they are imported."""

import gc
import os


def configure_process() -> None:
    # The size of XLA's thread pool changes the trained weights, and at these sizes a second thread gains little.
    os.environ.update(NPROC="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="agg")
    # Most runs take seconds, and the libraries' long-lived objects would cost a fifth of that in collections.
    gc.set_threshold(1_000_000)
    # Each file has one writer, and HDF5's own locks fail on some cluster file systems.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")
