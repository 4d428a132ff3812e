import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from koopmake.studies.lorenz.forward_pinn import solve_by_windows
from koopmake.studies.lorenz.inference import infer_by_pinn, infer_by_shooting
from koopmake.studies.lorenz.valid_time import is_cut_off, valid_time
from koopmake.systems.integration import increment, step_average, step_changes
from koopmake.systems.odes import OTHER_SYSTEMS, System, lorenz_system, lyapunov_exponent, orbit

LORENZ = lorenz_system()


def test_the_orbit_agrees_with_an_independent_solver():
    def field(_, u):
        return [10 * (u[1] - u[0]), u[0] * (28 - u[2]) - u[1], u[0] * u[1] - 8 / 3 * u[2]]

    truth = solve_ivp(field, (0, 5), [-8, 7, 27], "DOP853", 0.02 * np.arange(251), rtol=1e-13, atol=1e-13)
    np.testing.assert_allclose(orbit(LORENZ, 0.02, 250), truth.y.T, atol=1e-8)


def test_the_integrator_has_order_eight():
    with jax.enable_x64():
        errors = [abs(increment(lambda u: -(u**2), jnp.ones(1), 4.0, steps)[0] + 0.8) for steps in (16, 32)]
        assert np.log2(float(errors[0] / errors[1])) > 7.5


@given(st.sampled_from([2, 4, 6, 8]), st.integers(0, 2**31))
def test_multistep_formulas_are_exact_for_polynomials_of_their_order(nodes, seed):
    path = np.polynomial.Polynomial(np.random.default_rng(seed).normal(size=nodes + 1), domain=(0, 11))
    times = np.arange(12.0)[:, None]
    np.testing.assert_allclose(step_average(path.deriv()(times), nodes), step_changes(path(times), nodes), atol=1e-12)


def test_lyapunov_exponents():
    linear = System(lambda u, rates: rates * u, (-0.3, -2.0), (1.0, 1.0), ("a", "b"))
    assert lyapunov_exponent(linear, 0.1, 2000) == pytest.approx(-0.3, abs=1e-6)
    assert lyapunov_exponent(LORENZ, 0.02, 15_000) == pytest.approx(0.9056, abs=0.06)


def test_mathieus_extra_variables_are_the_cosine_and_sine_of_time():
    states, times = orbit(OTHER_SYSTEMS["mathieu"], 0.02, 500), 0.02 * np.arange(501)
    np.testing.assert_allclose(states[:, 2:].T, [np.cos(times), np.sin(times)], atol=1e-12)
    acceleration = np.diff(states[:, 0], 2) / 0.02**2
    np.testing.assert_allclose(acceleration, -((0.6 + 0.2 * np.cos(times)) * states[:, 0])[1:-1], atol=1e-4)


@pytest.mark.parametrize(
    ("errors", "time", "cut_off"),
    [
        ([0.1, 0.4, 0.6, 0.1], 1.0, False),
        ([0.7, 0, 0, 0], 0, False),
        ([0, np.nan, 0, 0], 0.5, False),
        ([0.1] * 4, 2, True),
    ],
)
def test_valid_time_ends_at_the_first_crossing(errors, time, cut_off):
    nrmse = xr.DataArray(errors, {"lead": [0.5, 1.0, 1.5, 2.0]})
    assert valid_time(nrmse, 0.5) == time
    assert is_cut_off(nrmse, 0.5) == cut_off


@pytest.mark.parametrize(("is_frozen", "tolerance"), [(True, 1e-9), (False, 1e-3)])
def test_the_forward_pinn_solves_the_equations(is_frozen, tolerance):
    solution, _ = solve_by_windows(LORENZ, 0.02 * np.arange(1, 16), 10, np.random.default_rng(0), is_frozen=is_frozen)
    np.testing.assert_allclose(solution, orbit(LORENZ, 0.02, 15)[1:], atol=tolerance)


def test_parameters_other_than_the_usual_are_recovered():
    system = lorenz_system(rho=35, sigma=12, beta=2)
    samples = orbit(system, 0.02, 100)[::10]
    estimate, _ = infer_by_shooting(samples, 2, np.random.default_rng(0), starts=3)
    np.testing.assert_allclose(estimate, system.parameters, rtol=1e-7)
    random = np.random.default_rng(0)
    estimate, _ = infer_by_pinn(samples, 2, random, architecture="feed-forward", optimiser="soap", steps=2000)
    np.testing.assert_allclose(estimate, system.parameters, rtol=0.02)
