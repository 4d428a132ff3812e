import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from koopmake.systems.equations import ADVECTION, DIFFUSION, EQUATIONS
from koopmake.systems.simulation import make_solver

KS = EQUATIONS["ks"]
solve_ks = make_solver(KS, dt=0.25, snapshots=5, solver_step=0.0625)


def relative_error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("mode", [1, 2, 3, 4, 5, 6])
def test_small_ks_waves_grow_at_the_linear_rate(mode):
    k = mode / 4
    u = np.asarray(solve_ks(1e-5 * np.sin(k * KS.grid())[None]))[0]
    amplitude = np.abs(np.fft.rfft(u)[:, mode])
    assert np.log(amplitude[-1] / amplitude[0]) == pytest.approx(k**2 - k**4, abs=1e-4)


@given(st.integers(0, 2**31), st.floats(-1, 1))
def test_ks_conserves_the_mean(seed, mean):
    u = np.asarray(solve_ks(mean + np.random.default_rng(seed).normal(size=(1, 128))))[0]
    np.testing.assert_allclose(u.mean(axis=1), u[0].mean(), atol=1e-5)


@given(st.integers(0, 2**31), st.integers(0, 127))
def test_ks_has_the_symmetries_that_training_uses(seed, shift):
    def mirrored(u):
        return -np.roll(np.asarray(u)[..., ::-1], shift, axis=-1)

    start = np.random.default_rng(seed).normal(size=(1, 128))
    np.testing.assert_allclose(solve_ks(mirrored(start)), mirrored(solve_ks(start)), atol=2e-5)


def test_ks_converges_at_fourth_order():
    start = (np.cos(KS.grid() / 4) * (1 + np.sin(KS.grid() / 4)))[None]
    with jax.enable_x64():
        coarse, fine, truth = (
            np.asarray(make_solver(KS, dt=2, snapshots=2, solver_step=step)(start)) for step in (2**-7, 2**-8, 2**-11)
        )
    assert np.log2(relative_error(coarse, truth) / relative_error(fine, truth)) == pytest.approx(4, abs=0.2)


def test_ks_advects_to_the_right_where_u_is_positive():
    """A constant c carries a small neutral wave at speed c, which fixes the nonlinear term's sign and size."""
    x = KS.grid()
    u = np.asarray(solve_ks((0.5 + 1e-2 * np.sin(x))[None]))[0, -1]
    assert relative_error(u - 0.5, 1e-2 * np.sin(x - 0.5)) < 2e-3


def test_heat_matches_its_exact_solution():
    x, t = EQUATIONS["heat"].grid(), 0.0025 * np.arange(50)[:, None]
    exact = 0.3 + np.exp(-16 * t) * np.sin(4 * x) + np.exp(-81 * t) * np.cos(9 * x)
    solve = make_solver(EQUATIONS["heat"], dt=0.0025, snapshots=50, solver_step=0.0025)
    assert relative_error(solve(exact[:1])[0], exact) < 1e-5


def test_burgers_converges_at_second_order_to_the_cole_hopf_solution():
    def error(points):
        x, t = EQUATIONS["burgers"].grid(points), 0.002 * np.arange(51)[:, None]
        wave = 0.8 * np.exp(-DIFFUSION * t)
        exact = 2 * DIFFUSION / ADVECTION * wave * np.sin(x) / (1 + wave * np.cos(x))
        solve = make_solver(EQUATIONS["burgers"], dt=0.002, snapshots=51, solver_step=0.001, points=points)
        return relative_error(solve(exact[:1])[0], exact)

    coarse, fine = error(64), error(128)
    assert fine < 1e-3
    assert np.log2(coarse / fine) == pytest.approx(2, abs=0.1)
