"""The paper preset's protocol at a tiny size, and resuming it from any point."""

import jax
import numpy as np
import pytest
import xarray as xr

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.settings import Network, Training
from koopmake.koopman.training import descent
from koopmake.koopman.training.schedule import inherited, plan_stages, starting_models
from koopmake.koopman.training.trainer import Trainer
from koopmake.koopman.windows import Windows
from project import plan
from samples import DENSE, random_model, same_weights, windows

PAPER = Training(**plan(preset="paper").job("models/ks-dt0.25-r21.nc").settings["training"])
TINY = PAPER.model_copy(
    update={"search": PAPER.search.model_copy(update={"trials": 3, "autoencoder_epochs": 1, "epochs": 2}), "epochs": 3}
)


def begin(settings=TINY):
    train = windows(128)
    trainer = Trainer("tiny", 0, settings, train, windows(8, seed=1))
    return trainer, trainer.begin(starting_models(DENSE, 5, settings, train, np.random.default_rng(0)))


def checkpoints(settings=TINY):
    trainer, state = begin(settings)
    saved = []
    model, history = trainer.run(state, lambda paused, _: saved.append(paused.to_dataset().copy(deep=True)))
    return model, history, saved


def test_trials_train_the_autoencoder_first_and_the_best_goes_on():
    _, history, saved = checkpoints()
    assert history.step.values.tolist() == [0, 2, 4, 6, 8, 10, 12]
    by_step = {int(checkpoint.counters[2]): checkpoint for checkpoint in saved}
    rates = by_step[6]["state.candidates.rate"].values
    assert len(set(rates)) == 3
    assert ((rates > 1e-6) & (rates < 1e-3)).all()
    assert (by_step[2]["state.candidates.model.dynamics.matrix"] == np.eye(5)).all()
    assert (by_step[4]["state.candidates.model.dynamics.matrix"] != np.eye(5)).any()
    assert by_step[8]["state.candidates.rate"].values.tolist() == [rates[by_step[6].best_loss.values.argmin()]]


def test_training_stops_after_its_patience():
    search = TINY.search.model_copy(update={"lowest_rate": 1e-30, "highest_rate": 1e-30})
    trainer, state = begin(TINY.model_copy(update={"search": search, "epochs": 50, "patience": 4}))
    assert trainer.run(state)[1].step[-1] == 2 * (3 + 4)


def test_a_link_is_one_run_on_all_terms_from_the_previous_weights_at_their_rate():
    previous = random_model()
    start, settings = inherited(previous, 3e-5, PAPER)
    assert same_weights(start, previous)
    assert [stage.active_terms for stage in plan_stages(settings, 120_000)] == [(1, 1, 1, 1, 1)]
    assert begin(settings)[1].leading_rate == pytest.approx(3e-5)


def test_heats_last_stage_has_as_many_steps_as_burgers():
    paper = plan(preset="paper")
    steps = [
        [stage.steps for stage in plan_stages(Training(**paper.job(model).settings["training"]), data.train)]
        for model, data in [
            ("models/heat-linear.nc", paper.config.heat.data),
            ("models/burgers-data3-r21.nc", paper.config.burgers.data),
        ]
    ]
    assert steps[0][-1] == steps[1][-1]


def test_the_ks_trials_fit_a_12_gb_card(monkeypatch):
    network = Network(**plan(preset="paper").job("models/ks-dt0.125-r128.nc").settings["network"])
    model = Autoencoder.create(network, 128, 128, np.random.default_rng(0))
    one = descent.Candidates(model, jax.eval_shape(descent.make_optimiser(PAPER).init, model), np.float32(0))
    trials = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((PAPER.search.trials, *leaf.shape), leaf.dtype), one)
    data = Windows(jax.ShapeDtypeStruct((120_000 * 51, 128), "f4"), np.zeros(120_000, "i4"), 50)
    batches = descent.draw_batches(PAPER, data, 1875, np.random.default_rng(0))
    epoch = descent.Round(batches, np.ones(1875, "f4"), np.ones(5, "f4"), 0)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    needs = descent.descend.lower(trials, data, epoch, 0, 1, settings=PAPER).compile().memory_analysis()
    validation_bytes = 4 * 30_000 * 51 * 128
    jax_takes = 0.75 * 12e9
    assert 3e9 < needs.argument_size_in_bytes + needs.temp_size_in_bytes + validation_bytes < jax_takes


@pytest.mark.parametrize("settings", [TINY, Training(steps=45, validate_every=15, batch_size=4, symmetries=("shift",))])
def test_resuming_from_any_checkpoint_gives_identical_weights(settings):
    model, history, saved = checkpoints(settings)
    assert len(saved) > 3
    for checkpoint in saved:
        trainer, state = begin(settings)
        resumed, resumed_history = trainer.run(state.resumed(checkpoint))
        assert same_weights(resumed, model)
        xr.testing.assert_identical(resumed_history, history)


def test_trials_run_together_give_what_they_give_in_turn(monkeypatch):
    in_turn, _, _ = checkpoints()
    monkeypatch.setattr(descent, "TRIALS_AT_ONCE", 2)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    descent.descend.clear_cache()
    together, _, _ = checkpoints()
    descent.descend.clear_cache()
    jax.tree.map(lambda first, second: np.testing.assert_allclose(first, second, atol=1e-5), together, in_turn)
