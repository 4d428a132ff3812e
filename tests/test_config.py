import subprocess
import sys

import pytest

from koopmake.errors import KoopmakeError
from koopmake.koopman.settings import Recipe, Training
from koopmake.pipeline.layers import read_yaml
from project import ROOT, plan


def training(name, **overrides):
    return Training(**plan(**overrides).job(f"models/{name}.nc").settings["training"]).model_dump()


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
    inputs = plan().job("models/ks-dt0.5-r21.nc").inputs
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
    code = "import sys, project, koopmake.cli; project.plan(); sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT / "tests").returncode == 0


def test_one_line_sweeps_any_ranks():
    assert len(plan(sweep_ranks="all").sources("scores/rank_sweep.nc")) == 128
    assert plan(sweep_ranks=[3, 77]).job("scores/rank_sweep.nc").inputs["scores"].dimensions == {"rank": [3, 77]}
    with pytest.raises(KoopmakeError, match=r"sweep_ranks.0: should be less than or equal to 128"):
        plan(sweep_ranks=[129])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_ablations_differ_from_their_controls_in_one_thing(preset):
    job = plan(preset=preset).job

    def differences(ablation, control):
        first, second = (job(f"models/{name}.nc") for name in (ablation, control))
        recipes = [Recipe(**{key: job.settings[key] for key in Recipe.model_fields}) for job in (first, second)]
        keys = {
            key
            for (_, ours), (_, theirs) in zip(*recipes, strict=True)
            for key, value in ours
            if value != getattr(theirs, key)
        }
        inputs = (model.inputs.items() for model in (first, second))
        return keys | {role for role, _ in next(inputs) ^ next(inputs)}

    assert differences("burgers-data3-r21-noskip", "burgers-data3-r21-skip") == {"skip"}
    assert differences("heat-nonlinear", "heat-linear") == {"architecture"}
    for rank in (21, 128):
        for data_set in (1, 2):
            assert differences(f"burgers-data{data_set}-r{rank}", f"burgers-data3-r{rank}") == {"train", "validation"}
        for dt in (0.25, 0.5):
            assert differences(f"ks-dt{dt}-r{rank}-scratch", f"ks-dt{dt}-r{rank}") == {"previous"}


@pytest.mark.parametrize(
    "model", ["heat-linear", "burgers-data3-r2", "burgers-data3-r21", "ks-dt0.25-r21", "ks-dt1-r128"]
)
def test_the_paper_preset_trains_on_the_papers_whole_loss(model):
    settings = training(model, preset="paper")
    shares = [settings[f"{part}_share"] for part in ("encoded", "reconstructed", "outer", "final_rate")]
    assert {*shares, *settings["term_weights"].values()} == {1}
    assert (settings["latest_start"], settings["sampled_times"], settings["regularisation"]) == (0, None, 1e-8)


def test_the_default_preset_has_one_recipe_for_each_equation_with_the_papers_weights():
    assert "overrides" not in (ROOT / "config/config.yaml").read_text()
    for models in (["burgers-data1-r1", "burgers-data3-r21", "burgers-data3-r128"], ["ks-dt0.125-r21", "ks-dt1-r128"]):
        first, *others = map(training, models)
        assert all(other == first for other in others)
        assert set(first["term_weights"].values()) == {1}


def test_a_repeat_is_the_job_of_the_next_seed_on_the_same_data():
    repeated, next_seed = plan(seeds={"repeats": 3}), plan(seeds={"training": 2})
    for output in ("models/ks-dt1-r21.nc", "lorenz/chain-shooting.nc", "tables/claims.nc"):
        assert repeated.digest(f"repeat3/{output}") == next_seed.digest(output)
    assert not any("data/" in path for path in repeated.all_digests() if path.startswith("repeat"))


def test_lorenz_starts_may_not_lie_in_the_training_data():
    with pytest.raises(KoopmakeError, match=r"lorenz.protocol: starts should all be at least train_until"):
        plan(lorenz={"protocol": {"starts": [50]}})


def test_the_paper_presets_dag_builds(project):
    assert len([path for path in project.rebuilt("--dry-run", preset="paper") if "/models/" in path]) == 43
    assert plan(preset="paper").memory_mb("models/ks-dt1-r21.nc") > 3100 + 800 + 2000
