"""The shape of the code, and of what users see of it."""

import ast
import inspect
import pydoc

import jax.numpy as jnp
import pytest

import koopmake
from koopmake.koopman.fitting.options import Fitting
from koopmake.studies.config import OwnEntry
from project import ROOT, plan
from samples import random_model

PACKAGE = ROOT / "src/koopmake"
LAYERS = [
    "errors",
    "settings",
    "seeds",
    "storage",
    "data",
    "systems",
    "forecast",
    "koopman pipeline",
    "diff load",
    "studies",
    "commands",
    "cli",
]


def test_imports_run_one_way():
    height = {name: place for place, layer in enumerate(LAYERS) for name in layer.split()}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                top, other, *_ = f"{getattr(node, 'module', '')}.{alias.name}.".lstrip(".").split(".")
                assert top != "koopmake" or other == own or height[other] < height[own], f"{path} imports {other}"


def test_modules_are_few_and_short():
    lengths = {path: path.read_text().count("\n") for path in PACKAGE.rglob("[!_]*.py")}
    assert len(lengths) <= 120
    assert [path for path, length in lengths.items() if length > 350] == []


def test_shapes_are_checked_and_ranks_are_not_promoted():
    with pytest.raises(TypeError, match="states"):
        random_model().coordinates.outer_encoder(jnp.zeros((2, 3, 16)))
    with pytest.raises(ValueError, match="rank_promotion"):
        jnp.zeros((2, 3)) + jnp.zeros(3)


def test_every_option_of_fit_is_shown_in_python_and_on_the_command_line(capsys):
    from koopmake import cli

    cli.app(["fit", "--help"], result_action="return_value")
    flags, page = capsys.readouterr().out, pydoc.render_doc(koopmake.fit)
    for name, option in Fitting.model_fields.items():
        assert inspect.signature(koopmake.fit).parameters[name].default == option.default
        assert option.description in page
        assert cli.SINGULAR_FLAGS.get(name, "--" + name.replace("_", "-")) in flags
        assert name in OwnEntry.model_fields


def test_the_rules_name_each_stage_and_result(project):
    graph = project.snakemake("--rulegraph")
    stages = "simulate_data", "train_model", "gather_homotopy_chain", "gather_rank_sweep", "forecast_lorenz"
    assert all(f'"{stage}"' in graph for stage in stages)
    assert all(f'_{result.name}"' in graph for result in plan().results)
    assert "results/figures/fig18.pdf" in project.rebuilt("fig18", "--dry-run")
