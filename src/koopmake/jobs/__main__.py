"""`python -m koopmake.jobs SPEC LOG local|submitted`: run the job that a rule describes."""

import json
import logging
import os
import socket
import sys

from koopmake.errors import KoopmakeError


def _configure_process(is_training: bool) -> None:
    # The size of XLA's thread pool changes the trained weights. With one thread for every job, --cores
    # decides only how many jobs run at once.
    os.environ.update(NPROC="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="agg")
    # Each file has one writer, and HDF5's own locks fail on some cluster file systems.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")
    # Compiled code suits one kind of processor, and a cluster's nodes may differ.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f".snakemake/jax/{socket.gethostname()}")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # A GPU's default products keep three digits, too few for the 50th power of K.
    os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")
    if not is_training:
        os.environ["JAX_PLATFORMS"] = "cpu"


def main(spec_json: str, log_path: str, place: str) -> int:
    spec = json.loads(spec_json)
    is_training = spec["module"] == "jobs.train"
    _configure_process(is_training)
    logging.raiseExceptions = False  # on a full disk, the log file must not bury the message in tracebacks
    log = logging.getLogger("koopmake")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.addHandler(logging.FileHandler(log_path, "w", encoding="utf-8"))

    from koopmake.jobs.runner import run_job  # NumPy and JAX read the environment when they are imported

    try:
        run_job(spec, is_training=is_training, is_submitted=place == "submitted")
    except KoopmakeError as error:
        log.error("Error: %s", error)
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception:
        log.exception("%s failed", spec["output"])
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
