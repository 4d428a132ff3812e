"""The paper preset's protocol at a tiny size, and resuming it from any point."""

import jax
import numpy as np
import pytest
import xarray as xr

from koopmake.koopman.settings import Training
from koopmake.koopman.training import descent
from koopmake.koopman.training.schedule import inherited_models, starting_models
from koopmake.koopman.training.trainer import Trainer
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


def test_a_links_trials_all_start_from_the_previous_weights_unchanged():
    previous = random_model()
    assert [same_weights(model, previous) for model in inherited_models(previous, PAPER)] == [True] * 20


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
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    descent.descend.clear_cache()
    together, _, _ = checkpoints()
    descent.descend.clear_cache()
    jax.tree.map(lambda first, second: np.testing.assert_allclose(first, second, atol=1e-5), together, in_turn)
