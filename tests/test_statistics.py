import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import Generator
from scipy import stats

from mrl.experiments import intervals
from mrl.experiments.streams import draws

random = np.random.default_rng(0)


def test_means_and_shares_equal_scipys():
    sample = random.normal(size=9)
    np.testing.assert_allclose(
        intervals.mean(sample)[1:], stats.ttest_1samp(sample, 0).confidence_interval()
    )
    wilson = stats.binomtest(2, 9).proportion_ci(method="wilson")
    np.testing.assert_allclose(intervals.share(np.arange(9) < 2)[1:], wilson)


def test_geometric_means_and_positive_intervals_equal_scipys():
    sample = np.array([0.01, 0.4, 2.0, 0.07])
    logs = stats.ttest_1samp(np.log(sample), 0).confidence_interval()
    np.testing.assert_allclose(
        intervals.geometric_mean(sample), [stats.gmean(sample), *np.exp(logs)]
    )
    low, high = stats.ttest_1samp(sample, 0).confidence_interval()
    found = intervals.positive(sample)
    assert np.log(found.high / found.low) == pytest.approx((high - low) / sample.mean())


def test_intervals_of_ratios_and_savings_cover_the_truth_19_times_in_20():
    shared, first, second = xr.DataArray(
        random.gamma(4, size=(3, 4000, 40)), dims=("part", "trial", "run")
    )
    top, bottom = (shared + first) / 2, shared + second
    for estimate in (
        intervals.ratio(top, bottom),
        intervals.mean(intervals.saving_terms(top, bottom)),
    ):
        assert np.mean((estimate.low < 0.5) & (estimate.high > 0.5)) == pytest.approx(
            0.95, abs=0.015
        )


def test_intervals_stay_within_what_is_possible():
    skewed = np.array([0.001, 0.002, 0.001, 0.9])
    assert intervals.mean(skewed).low < 0 < intervals.positive(skewed).low
    assert 0 < intervals.probability(1 - skewed).low < intervals.probability(1 - skewed).high < 1
    samples = random.beta(2, 5, (4000, 40))
    for estimate in (intervals.positive(samples), intervals.probability(samples)):
        covered = (estimate.low < 2 / 7) & (estimate.high > 2 / 7)
        assert covered.mean() == pytest.approx(0.95, abs=0.015)


def test_tuning_never_sees_the_runs_that_it_reports():
    loss = xr.DataArray([[0, 9, 9], [1, 1, 1]], dims=("setting", "run"))
    assert intervals.held_out(loss, ["setting"], choosing=1).values.tolist() == [9, 9]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(0, 90), st.integers(1, 90), st.integers(1, 5))
def test_a_runs_random_numbers_depend_on_nothing_else(start, count, steps):
    whole = draws(Generator.random, 1, "test", range(200), 5)
    part = draws(Generator.random, 1, "test", range(start, start + count), steps)
    np.testing.assert_array_equal(part, whole[:steps, start : start + count])
