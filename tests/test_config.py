import subprocess
import sys

import pytest

from koopmake.errors import KoopmakeError
from koopmake.pipeline.layers import read_yaml
from project import ROOT, plan


def training(name, **overrides):
    return plan(**overrides).job(f"models/{name}.nc").settings["training"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sedes": {}}, r"unknown key 'sedes'.*Did you mean 'seeds'.*Allowed: preset, seeds"),
        ({"ks": {"training": {"stpes": 3}}}, r"ks.training: unknown key 'stpes'.*'steps'"),
        ({"ks": {"training": {"steps": 0}}}, r"ks.training.steps: should be greater than or equal to 1"),
        ({"ks": {"training": {"steps": True}}}, r"ks.training.steps: should be a number"),
        ({"ks": {"training": {"learning_rate": "nan"}}}, r"ks.training.learning_rate: should be a finite"),
        ({"ks": {"training": {"optimiser": "sgd"}}}, r"ks.training.optimiser: should be 'soap' or 'adam'"),
        ({"ks": None}, r"ks: should be a section"),
        ({"ks": {"overrides": {"ks-dt0.3-*": {}}}}, r"'ks-dt0.3-\*' matches no model"),
        ({"ks": {"overrides": {"ks-dt1-r7": {"training": {"steps": -1}}}}}, r"ks-dt1-r7.training.steps: should be"),
        ({"ks": {"overrides": {"ks-dt1-r7": {"network": {"width": 9}}}}}, r"need the same network"),
        ({"preset": "smok"}, r"no preset 'smok'. Allowed: .*smoke"),
        ({"preset": "published"}, r"no preset 'published'"),
    ],
)
def test_bad_settings_are_refused_with_the_key_and_what_is_allowed(overrides, message):
    with pytest.raises(KoopmakeError, match=message):
        plan(**overrides)


def test_the_workflow_refuses_bad_settings_before_any_job(project):
    output = project.snakemake(config=["ks={training: {stpes: 3}}"], succeeds=False)
    assert "unknown key 'stpes'" in output
    assert "Traceback" not in output
    assert not (project.root / "results").exists()


def test_a_later_general_setting_beats_an_earlier_override():
    changed = {"training": {"steps": "7", "gradient_clip": "null"}, "overrides": {"*-r5": {"training": {"steps": 9}}}}
    assert training("ks-dt1-r21", ks=changed)["steps"] == 7
    assert training("ks-dt1-r21", ks=changed)["gradient_clip"] is None
    assert training("ks-dt1-r5", ks=changed)["steps"] == 9


def test_training_reads_no_held_out_data_and_each_link_follows_the_last():
    inputs = {role: job.output for role, job in plan().job("models/ks-dt0.5-r21.nc").inputs.items()}
    assert inputs == {
        "train": "data/ks-dt0.5-train.nc",
        "validation": "data/ks-dt0.5-validation.nc",
        "previous": "models/ks-dt0.25-r21.nc",
    }


@pytest.mark.parametrize(
    ("text", "message"), [("a: 1\nb: 2\na: 3", "'a' is repeated"), ("a:\n\tb: 1", "line 2"), ("- a", "key: value")]
)
def test_ambiguous_yaml_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(KoopmakeError, match=message):
        read_yaml(tmp_path / "mine.yaml")


def test_planning_imports_no_jax():
    code = "import sys, project, koopmake.cli; project.plan(); sys.exit('jax' in sys.modules or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT / "tests").returncode == 0
