import gc
import os
import tempfile
from importlib.metadata import version
from pathlib import Path

# Set before JAX is imported. The tests run in several processes, and jobs of every test share compiled code.
os.environ["NPROC"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"  # at these sizes, compiling is most of the time
if version("jaxlib").startswith("0.10."):  # its older code generator is three times quicker, and later releases lack it
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
gc.set_threshold(200_000)  # tracing makes many small objects, and collecting them often is slow
if "PYTEST_XDIST_WORKER" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="koopmake-jax-")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _cache.name

import pytest
from hypothesis import settings
from jaxtyping import install_import_hook

install_import_hook(["koopmake.koopman", "koopmake.forecast", "koopmake.systems"], "shapes.checked")

from project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The three longest files start first, side by side."""
    items.sort(key=lambda item: item.path.stem not in ("test_everything", "test_slurm", "test_workflow"))


@pytest.fixture
def project(tmp_path: Path):
    """A copy of the project with nothing built."""
    return Project.fresh(tmp_path / "my café project")
