"""`python -m koopmake.jobs SPEC LOG local|submitted`: run the job that a rule describes."""

import gc
import json
import logging
import os
import socket
import sys

from koopmake.errors import KoopmakeError
from koopmake.process import configure_process


def _configure_process(is_training: bool) -> None:
    configure_process()
    # Compiled code suits one kind of processor, and a cluster's nodes may differ.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f".snakemake/jax/{socket.gethostname()}")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if not is_training:
        os.environ["JAX_PLATFORMS"] = "cpu"


def main(spec_json: str, log_path: str, place: str) -> int:
    spec = json.loads(spec_json)
    is_training = spec["module"] in ("jobs.train", "jobs.fit")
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
    status = main(*sys.argv[1:])
    gc.freeze()  # or Python would collect once more on its way out
    sys.exit(status)
