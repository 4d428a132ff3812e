import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from koopmake.data.scoring import Trial
from koopmake.errors import KoopmakeError
from koopmake.koopman.dmd import Decomposition, condensed
from koopmake.koopman.dynamics import DenseDynamics
from koopmake.koopman.frame import Frame
from koopmake.koopman.losses import evaluate
from koopmake.koopman.rollout import Rollout, stabilised
from koopmake.koopman.settings import Network, Training
from koopmake.koopman.training.schedule import Stage, inherited, rate_shares, starting_models
from koopmake.koopman.training.soap import scale_by_soap
from koopmake.koopman.training.trainer import Trainer
from koopmake.koopman.windows import Windows
from samples import DENSE, SIZE, diffusing, random_model, windows

QUICK = Training(steps=300, validate_every=100, warmup_steps=20, batch_size=8, starts=("identity",))


def train(settings, name="trial-run"):
    data, validation = windows(64), windows(8, seed=1)
    trainer = Trainer(name, 0, settings, data, validation)
    model, history = trainer.run(trainer.begin(starting_models(DENSE, 5, settings, data, np.random.default_rng(0))))
    return sum(term.mean() for term in evaluate(model, validation).values()), history.validation_loss.sum("term")


def test_training_lowers_the_loss_and_records_it():
    loss, history = train(QUICK)
    assert history.step.values.tolist() == [0, 100, 200, 300]
    assert loss == pytest.approx(history.min())
    assert loss < history[0] / 3


def test_the_best_weights_are_kept_when_training_goes_astray():
    loss, history = train(QUICK.model_copy(update={"starts": ("linear",), "learning_rate": 3.0, "final_rate_share": 1}))
    assert history[-1] > history.min()
    assert loss == pytest.approx(history.min())


@pytest.mark.parametrize("held", [0, 30, 90])
def test_the_rate_is_held_and_then_falls_by_half_at_half_way(held):
    settings = Training(warmup_steps=0, held_share=held / 100, final_rate_share=0.2)
    shares = rate_shares(settings, Stage(100, 100), np.arange(101))
    assert (shares[: held + 1] == 1).all()
    assert (np.diff(shares[held:]) < 0).all()
    assert shares[[(held + 100) // 2, 100]] == pytest.approx([0.6, 0.2])


def test_validation_chooses_between_starts():
    brief = QUICK.model_copy(update={"steps": 1})
    linear, _ = train(brief.model_copy(update={"starts": ("linear",)}))
    either, _ = train(brief.model_copy(update={"starts": ("identity", "linear")}))
    assert either == pytest.approx(linear, rel=0.01)


def test_a_non_finite_loss_names_the_run_and_the_term():
    with pytest.raises(KoopmakeError, match=r"runaway .*prediction.* not finite"):
        train(QUICK.model_copy(update={"learning_rate": 1e9}), "runaway")


@pytest.mark.parametrize("dynamics", ["dense", "diagonal"])
def test_linear_start_recovers_a_linear_systems_slowest_eigenvalues(dynamics):
    blank = random_model(Network(architecture="linear", dynamics=dynamics), rank=5)
    k = blank.linear_start(Windows.of_trajectories(diffusing(2000)), ("shift", "reflect")).dynamics
    eigenvalues = np.sort(k.eigenpairs()[0].real)
    np.testing.assert_allclose(eigenvalues, np.exp(-np.array([4, 4, 1, 1, 0]) / 50), rtol=1e-5)


def test_full_rank_linear_start_is_exact_on_linear_data_whatever_the_outer_networks():
    data = Windows.of_trajectories(diffusing(100))
    blank = starting_models(DENSE, SIZE, Training(), data, np.random.default_rng(0))[0]
    assert max(term.max() for term in evaluate(blank, data).values()) < 1e-8


def test_a_homotopy_link_starts_as_two_steps_of_the_previous_one():
    previous, latent = random_model(), np.ones(5, np.float32)
    link, settings = inherited(previous, 1e-9, Training())
    assert settings == Training()
    np.testing.assert_allclose(
        link.dynamics.advance(latent, np.array([3]), 3), previous.dynamics.advance(latent, np.array([6]), 6), 1e-5
    )


def test_soap_solves_an_ill_conditioned_problem_that_stalls_adam():
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(12, 12)))[0] * np.logspace(0, -1.5, 12) for _ in range(2))
    target = random.normal(size=(12, 12))

    def loss(weight):
        return jnp.sum((left.T @ (weight - target) @ right) ** 2)

    def final_loss(optimiser):
        def step(index, carried):
            weight, state = carried
            update, state = optimiser.update(jax.grad(loss)(weight), state, step=index)
            return weight - 0.05 * (1 - index / 500) * update, state

        start = jnp.zeros((12, 12))
        return loss(jax.lax.fori_loop(0, 500, step, (start, optimiser.init(start)))[0])

    assert final_loss(scale_by_soap()) < final_loss(optax.chain(optax.scale_by_adam(0.95, 0.99))) / 100


def test_the_dmd_baseline_is_capped_only_where_validation_gains():
    data = Windows.of_trajectories(diffusing(100))
    exact = random_model(Network(architecture="linear"), rank=SIZE).linear_start(data, ())
    grown = (exact.with_dynamics(DenseDynamics(growth * exact.dynamics.matrix)) for growth in (1, 1.2))
    kept, tamed = (stabilised(Rollout(model, Frame()), Trial(list(diffusing(100)))).weights.dynamics for model in grown)
    np.testing.assert_allclose(kept.matrix, exact.dynamics.matrix, atol=1e-4)
    assert tamed.spectral_radius() < 1.001


@pytest.mark.parametrize("symmetries", [(), ("shift",), ("shift", "reflect")])
def test_condensed_pairs_have_the_dmd_of_all_pairs_and_their_symmetric_copies(symmetries):
    now, later = np.random.default_rng(0).normal(size=(2, 40, 6))
    copies = [np.stack([now, later]) / np.sqrt(np.mean(now**2, axis=1, keepdims=True) + 1e-5)]
    copies = [np.roll(copies[0], shift, -1) for shift in range(6)] if symmetries else copies
    copies += [-copy[..., -np.arange(6)] for copy in copies] if "reflect" in symmetries else []
    expected = np.linalg.lstsq(*np.concatenate(copies, axis=1))[0].T
    np.testing.assert_allclose(
        Decomposition.of(condensed([(now, later)], symmetries)).whole_matrix(0), expected, atol=1e-9
    )
