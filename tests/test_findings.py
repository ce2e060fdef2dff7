"""Each finding appears where its effect is, and not in the data that once passed for it."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import solve_triangular
from scipy.signal import lfilter

import mrl
from mrl.behaviour import findings, ratings, simulation
from mrl.behaviour.likelihood import sequences
from mrl.behaviour.models import MODELS
from mrl.behaviour.trials import Layout, read_trials
from mrl.book.files import DATA

COLUMNS = {"subject": "subject", "choice": "choice", "reward": "reward"}
LEARNING = {"outcomes_shape_choices", "choices_beat_chance"}


@pytest.fixture(scope="module")
def script():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(DATA / "fitting")
        return runpy.run_path(DATA / "fitting/error_rates.py")


def fitted(table, **options):
    result = mrl.fit(table, recover=0, **COLUMNS | options)
    return result, set(result.findings.question[result.findings.answer == "yes"]) - LEARNING


@pytest.mark.parametrize("source", ["sticky", "eldar_niv"])
def test_mood_is_found_and_its_parameters_given_only_if_it_beats_the_controls(script, source):
    table = script["populations"].choosers(source, 20, 150, seed=0)
    result, found = fitted(table, models=["q_learning", "eldar_niv"])
    said, models = " ".join(result.conclusions), result.models.set_index("model")
    assert f", {models.log_evidence.idxmax()}, has more" in result.conclusions[1]
    if source == "eldar_niv":
        assert found == {"mood_shapes_choices"} and set(result.parameters.model) == {"eldar_niv"}
    else:
        assert not found and result.parameters is None
        gap = f"less log evidence than sticky_q_learning, by {models.behind.eldar_niv:.2f} (95%"
        assert gap in said and "p = 1" not in said


def test_a_plain_mood_model_fitted_alone_must_still_beat_plain_q_learning(script):
    table = script["populations"].learners("drifting", 30, 90, seed=1000)
    result, found = fitted(table, models="eldar_niv")
    assert not found and "q_learning" in set(result.models.model)


def test_a_mood_model_that_only_ties_gives_no_parameters():
    data = simulation.participants(MODELS["q_learning"], 6)
    data = sequences(read_trials(data, Layout(**COLUMNS)).rows)
    plain, moody = MODELS["q_learning"], MODELS["eldar_niv"]
    evidence = {plain: np.zeros(6), moody: np.array([3, -2, 1, -1, 2, -2.5])}
    _, sentences, best = findings.about_choices([plain, moody], evidence, data, np.zeros(6, int), 0)
    assert best is plain and sentences[1].startswith("No model is clearly best")


@pytest.mark.parametrize("kind", ["guessing", "sticky", "autocorrelated", "biased"])
def test_choices_that_ignore_outcomes_are_not_taken_for_learning(script, kind):
    table = script["populations"].non_learners(kind, 12, 90, seed=0)
    result, _ = fitted(table, models="chance,q_learning,sticky_q_learning")
    assert result.findings.set_index("question").answer.outcomes_shape_choices == "no evidence"
    assert result.parameters is None and "q_learning" not in " ".join(result.conclusions)


@pytest.mark.parametrize(("kind", "people"), [("autocorrelated", 40), ("biased_to_best", 10)])
def test_each_blind_version_guards_against_a_false_alarm(script, kind, people):
    assert script["outcomes"](kind, people, 90, seed=2) == {"outcomes_shape_choices": [False]}


def test_learners_of_several_kinds_are_not_outvoted_by_guessers():
    kinds = {"chance": 3, "q_learning": 2, "sticky_q_learning": 2, "asymmetric": 2}
    table = pd.concat(
        simulation.participants(MODELS[name], count, 150, seed).eval(
            f"subject = subject + {10 * seed}"
        )
        for seed, (name, count) in enumerate(kinds.items())
    )
    result, _ = fitted(table, models=list(kinds))
    assert result.conclusions[0].startswith("Outcomes affect choices")
    assert "6 of 9 subjects" in result.conclusions[1] and result.models.model.iloc[-1] == "chance"
    assert result.models.set_index("model").subjects_best.chance == 3


def test_a_gain_must_be_large_in_sum_and_consistent():
    gains = np.array([9.0, 2, -1, 4, 3])
    expected = stats.ttest_1samp(gains, 0, alternative="greater")
    assert findings.p_of_gain(gains) == pytest.approx(expected.pvalue)
    assert findings.p_of_gain(gains / 100) == pytest.approx(np.exp(-0.17))
    assert findings.p_of_gain(gains[:2]) == pytest.approx(np.exp(-11))
    assert findings.p_of_gain(-gains) == 1
    assert findings.mean_and_interval(gains)[1:] == pytest.approx(
        stats.ttest_1samp(gains, 0).confidence_interval()
    )


def test_a_winner_must_beat_every_rival_and_not_just_the_runner_up():
    steady, erratic = np.array([-1, -1.1, -0.9, -1]), np.array([5.0, -20, 4, -9])
    names = ("mood", "q_learning", "momentum")
    evidence = {
        MODELS[n]: own for n, own in zip(names, (np.zeros(4), steady, erratic), strict=True)
    }
    assert findings.mood_shapes_choices(evidence).p_value == findings.p_of_gain(-erratic)
    assert findings.best_model(evidence).startswith("No model is clearly best")
    del evidence[MODELS["momentum"]]
    assert findings.mood_shapes_choices(evidence).answer == "yes"
    assert findings.best_model(evidence).startswith("The best model, mood,")


@pytest.mark.parametrize("kind", ["rewards", "errors", "mixed"])
def test_ratings_are_credited_with_expectations_only_if_they_follow_them(script, kind):
    populations = script["populations"]
    table = populations.with_ratings(populations.learners("plain", 12, 360, 0), kind, seed=0)
    result, found = fitted(table, rating="rating", models=["q_learning"], hierarchical=False)
    assert found >= {"ratings_follow_errors", "ratings_follow_rewards"}
    assert ("ratings_follow_expectations" in found) == (kind != "rewards")
    weights = result.rating_fits.query("model == 'rutledge'")
    ratio = weights.expectation_weight.mean() / weights.error_weight.mean()
    truth = {"rewards": 0, "errors": -1, "mixed": (0.35 - 0.8) / 0.8}[kind]
    assert ratio == pytest.approx(truth, abs=0.2)


def test_the_test_of_expectations_is_two_sided_consistent_and_needs_some_signal():
    def p_value(gains, signs, p_of_any_signal=0):
        both = pd.DataFrame(
            {"log_likelihood": gains, "expectation_weight": signs, "error_weight": 1}
        )
        fits = pd.concat(
            [both.assign(model="rutledge"), both.assign(model="reward", log_likelihood=0)]
        )
        return findings.ratings_follow_expectations(fits, p_of_any_signal).p_value

    assert p_value([2.5], [-1]) == p_value([2.5], [1]) == pytest.approx(stats.chi2.sf(5, 1))
    assert p_value([2, 2], [1, 1]) == pytest.approx(stats.chi2.sf(8, 1))
    assert p_value([50, 2, 0.5], [1, 1, -1]) == pytest.approx(
        stats.ttest_1samp([10, 2, -1], 0).pvalue
    )
    assert p_value([50], [1], p_of_any_signal=0.3) == 0.3


@pytest.mark.parametrize("kind", ["noise", "drifting", "autocorrelated"])
def test_ratings_that_ignore_the_task_are_seldom_credited_with_anything(script, kind):
    counts = script["tally"](lambda seed: script["ratings"](kind, 6, 90, seed), 8)
    assert len(counts) == 3 and max(yes for yes, _ in counts.values()) <= 2


def rater_of(signal, series, session=0):
    trials = pd.DataFrame({"subject": "a", "choice": "x", "rating": series, "session": session})
    return ratings.raters_in(trials, pd.DataFrame({"reward": signal, "expectation": signal**2}))[
        "a"
    ]


def test_a_regression_recovers_known_values_and_has_the_likelihood_of_its_noise():
    signal, shocks = np.random.default_rng(0).standard_normal((2, 1500))
    level, time = lfilter([0.4], [1, -0.6], signal), np.arange(1500)
    series = time / 300 + 2 * level + lfilter([0.3], [1, -0.45], shocks)
    table = ratings.rating_fits({"a": rater_of(signal, series)}, []).set_index("model")
    fit = table.loc["reward"]
    assert (fit.decay, fit.error_weight, fit.inertia) == pytest.approx((0.6, 2, 0.45), abs=0.05)
    root = np.linalg.cholesky(fit.inertia ** abs(time - time[:, None]))  # generalised least squares
    white = solve_triangular(root, np.c_[np.vander(time / 1500, 3), level, series], lower=True)
    variance = np.linalg.lstsq(white[:, :-1], white[:, -1])[1][0] / 1500
    expected = -750 * (np.log(2 * np.pi * variance) + 1) - np.log(root.diagonal()).sum()
    assert fit.log_likelihood == pytest.approx(expected)
    assert fit.bic == pytest.approx(7 * np.log(1500) - 2 * expected)
    left = np.exp(-2 * (expected - table.log_likelihood.baseline) / 1500)
    assert fit.r_squared == pytest.approx(1 - left)


def test_an_average_restarts_with_each_session():
    averages = rater_of(np.ones(20), np.arange(20), np.arange(20) // 10).averages["reward"]
    np.testing.assert_allclose(averages[:10], averages[10:])


def test_ratings_must_beat_both_a_shift_in_time_and_someone_elses_signal():
    """If everyone has the same signal, only the swap can tell that it is not their own."""
    random = np.random.default_rng(0)
    signals, noise = random.standard_normal((2, 6, 60))

    def p_value(signals, sign=1):
        raters = [rater_of(s, sign * s + n) for s, n in zip(signals, noise, strict=False)]
        return ratings.follow(raters, "reward", random)[1]

    assert max(p_value(signals), p_value(signals, sign=-1)) < 0.01
    assert p_value(signals[[0] * 6]) == 1
    assert p_value(signals[:1]) == pytest.approx(1 / 60, abs=0.01)


def test_groups_differ_only_if_they_do_and_have_one_gap_which_is_not_shrunk(script):
    same, apart = (script["populations"].learners("plain", 60, 90, 0, gap) for gap in (0, 0.25))
    assert not fitted(same, group="group", models=["q_learning"])[1]
    result, found = fitted(apart, group="group", models=["q_learning"])
    finding = result.findings.set_index("question").loc["groups_differ_in_learning_rate"]
    assert finding.name in found and finding.estimate == pytest.approx(0.25, abs=0.1)
    assert finding.estimate == np.ptp(
        result.parameters.query("parameter == 'learning_rate'").centre
    )
    together = fitted(apart, models=["q_learning"])[0].hierarchical_fits.learning_rate
    expected = stats.kruskal(together[::2], together[1::2]).pvalue
    assert finding.p_value == pytest.approx(2 * expected, rel=1e-6)


def test_the_stored_error_rates_are_complete_and_one_is_recomputed(script):
    stored = json.loads((DATA / "fitting/error_rates.json").read_bytes())
    scenarios = {
        f"{part.__name__}/{case}/{people}x{trials}": (part, case, people, trials, studies)
        for part, cases, people, trials, studies in script["SCENARIOS"]
        for case in cases
    }
    assert set(stored) == set(scenarios)
    part, *setting, studies = scenarios["coverage/q_learning/30x90"]
    fresh = script["tally"](lambda seed: part(*setting, seed), studies)
    for question, counts in stored["coverage/q_learning/30x90"].items():
        assert fresh[question] == pytest.approx(counts, abs=2)
