import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from koopmake.storage.repeats import random_stream
from koopmake.systems.equations import EQUATIONS, FAMILIES
from koopmake.systems.initial_conditions import initial_conditions


def fields(families, count=2000, equation="heat", per_block=500, name="set"):
    blocks = initial_conditions(EQUATIONS[equation], families, count, random_stream(0, name), per_block=per_block)
    return np.concatenate(list(blocks))


def test_white_noise_has_the_authors_size():
    assert fields(["white noise"]).std() == pytest.approx(0.125, rel=0.01)


def test_sines_have_geometric_frequencies_and_stratified_amplitudes():
    spectrum = np.abs(np.fft.rfft(fields(["sine"]))) / 64
    odds = 0.75 ** np.arange(1, 11)
    np.testing.assert_allclose(np.bincount(spectrum.argmax(axis=1))[1:] / 2000, odds / odds.sum(), atol=0.03)
    np.testing.assert_allclose(np.sort(spectrum.max(axis=1)), np.arange(2000) / 2000, atol=1 / 2000)


def test_gaussians_have_unit_area():
    np.testing.assert_allclose(fields(["Gaussian"]).mean(axis=1) * 2 * np.pi, 1, atol=0.02)


@pytest.mark.parametrize(("family", "mean"), [("square", 1 / 4), ("triangle", 1 / 8)])
def test_pulses_are_single_and_spread_evenly_round_the_domain(family, mean):
    pulses = fields([family])
    assert (((pulses > 0) != np.roll(pulses > 0, 1, axis=1)).sum(axis=1) == 2).all()
    np.testing.assert_allclose(pulses.mean(axis=0), mean, atol=0.03)


@given(st.integers(5, 60), st.integers(1, 9))
def test_fields_have_zero_mean_and_do_not_depend_on_the_block_size(count, per_block):
    blocked = fields(FAMILIES, count, "ks", per_block)
    assert blocked.shape == (count, 128)
    np.testing.assert_allclose(blocked.mean(axis=1), 0, atol=1e-12)
    np.testing.assert_array_equal(blocked, fields(FAMILIES, count, "ks"))


def test_sets_with_different_names_share_no_field():
    train, test = (fields(FAMILIES, 200, name=name) for name in ("train", "test"))
    assert np.abs(train[:, None] - test).max(axis=-1).min() > 0
