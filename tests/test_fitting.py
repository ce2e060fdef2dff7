"""Likelihoods, optima and posteriors, against plain loops, SciPy and closed forms."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, expit, logit, logsumexp
from scipy.stats import norm
from scipy.stats import t as student

import mrl
from benchmarks import scipy_fit
from mrl.behaviour import Model, pooling, simulation
from mrl.behaviour.estimation import from_logits, maximise, newton, wide_prior
from mrl.behaviour.fitting import centres
from mrl.behaviour.likelihood import Likelihood
from mrl.behaviour.models import MODELS, q_learners
from mrl.behaviour.models.habits import sticky

COLUMNS = {"subject": "subject", "choice": "choice", "reward": "reward"}
Q_LEARNING = MODELS["q_learning"]
COIN = Model(
    "coin",
    {"heads": (0, 1)},
    lambda p, trial: 0.0,
    lambda p, memory: jnp.log(jnp.array([p.heads, (1 - p.heads) / 2, (1 - p.heads) / 2])),
    lambda p, memory, trial: (memory, {}),
)


def simulated(name, people, trials=90, seed=0):
    truth = simulation.typical_parameters(MODELS[name], range(people), seed)
    task = simulation.reversal_task(trials, range(people), seed)
    return simulation.play(MODELS[name], task, truth), truth


def as_list(data):
    return [
        (0, [0, 1, 2], *each)
        for each in zip(data.arrays["choice"], data.arrays["reward"], strict=True)
    ]


def q_learning_fits(table, **options):
    return mrl.fit(table, models=["q_learning"], hierarchical=False, **COLUMNS | options).fits


@pytest.fixture(scope="module")
def table():
    """Unequal subjects, two states, two sessions and missed trials."""
    random = np.random.default_rng(0)
    table = simulation.participants(MODELS["mood"], 3, trials=50).iloc[:-10]
    table = table.assign(state=random.integers(2, size=140), session=table.index % 50 // 30)
    return table.assign(choice=(table.choice % 2).mask(random.random(140) < 0.1))


@pytest.fixture(scope="module")
def result(table):
    return mrl.fit(table, state="state", session="session", hierarchical=False, **COLUMNS)


def test_every_models_likelihood_equals_a_plain_loop(table, result):
    for fit in result.fits.itertuples():
        own = table[table.subject == int(fit.subject)].dropna()
        parameters = [getattr(fit, name) for name in MODELS[fit.model].parameters]
        expected = 0
        for _, session in own.groupby("session"):
            trials = [
                (t.state, [2 * t.state, 2 * t.state + 1], 2 * t.state + int(t.choice), t.reward)
                for t in session.itertuples()
            ]
            expected += scipy_fit.log_likelihood(fit.model, parameters, trials, 4)
        assert fit.n_trials == len(own)
        assert fit.log_likelihood == pytest.approx(expected, abs=1e-5)
        assert fit.bic == pytest.approx(len(parameters) * np.log(len(own)) - 2 * expected, abs=1e-4)
    assert set(result.fits.model) == set(MODELS)


def test_no_model_fits_worse_than_one_that_it_contains(result):
    fits = result.fits.pivot(index="subject", columns="model", values="log_likelihood")
    for chain in (
        "chance q_learning sticky_q_learning q_learning_habits asymmetric_habits",
        "q_learning asymmetric asymmetric_habits",
        "q_learning eldar_niv eldar_niv_habits",
        "q_learning_habits eldar_niv_habits",
        "chance actor_critic momentum momentum_habits",
        "actor_critic mood mood_habits",
        "actor_critic actor_critic_habits mood_habits",
    ):
        assert np.diff(fits[chain.split()]).min() > -1e-9, chain


def test_regressors_belong_to_the_fits_and_to_the_tables_rows(table, result):
    regressors = result.regressors
    summed = np.log(regressors.p_choice).groupby([regressors.subject, regressors.model]).sum()
    fitted = result.fits.set_index(["subject", "model"]).log_likelihood
    np.testing.assert_allclose(summed, fitted[summed.index])
    mood = regressors[regressors.model == "mood"]
    assert mood.mood.isna().tolist() == table.choice[mood.row].isna().tolist()


def test_values_follow_options_that_change_places_from_any_first_value():
    random = np.random.default_rng(1)
    pairs = np.array([random.permutation(3)[:2] for _ in range(60)])
    choice = np.where(random.random(60) < 0.8, pairs.max(axis=1), pairs.min(axis=1))
    table = pd.DataFrame({"left": pairs[:, 0], "right": pairs[:, 1], "choice": choice})
    table["reward"] = 1 * (random.random(60) < 0.1 + 0.4 * choice)
    fit = q_learning_fits(table, subject=None, options="left,right", first_value=0).iloc[0]
    trials = [(0, [t.left, t.right], t.choice, t.reward) for t in table.itertuples()]
    parameters = (fit.learning_rate, fit.inverse_temperature)
    assert fit.log_likelihood > -60 * np.log(2) + 1
    assert fit.log_likelihood == pytest.approx(
        scipy_fit.value_learner(trials, 3, *parameters, first_value=0)
    )


def test_a_fit_depends_neither_on_the_coding_of_rewards_nor_on_anothers_outlier():
    table = simulation.participants(Q_LEARNING, 2)
    plain = q_learning_fits(table).inverse_temperature
    for recoded in (2 * table.reward - 1, 25 * table.reward + 5):
        np.testing.assert_allclose(
            q_learning_fits(table.assign(reward=recoded)).inverse_temperature, plain
        )
    for outlier in (-1000, -1, 1000):
        table.loc[100, "reward"] = outlier
        assert q_learning_fits(table).inverse_temperature[0] == pytest.approx(plain[0])


def test_one_outcome_does_not_change_the_unit_of_a_subject_or_of_a_study():
    """Half of the distances from the middle are small and half large, so a median would jump."""
    choices = simulation.participants(Q_LEARNING, 1, 120).choice
    one = pd.DataFrame({"subject": "a", "choice": choices, "reward": [0, 10, 10, 0, 1] * 24})
    twin, other = (one.assign(subject="b", reward=[*one.reward[:-1], last]) for last in (0, 10))
    units = [q_learning_fits(table).reward_unit[0] for table in (twin, other)]
    assert units[0] == pytest.approx(units[1], rel=0.03)
    together = q_learning_fits(pd.concat([other.assign(subject="a"), twin]))
    assert together.reward_unit.nunique() == 1 and together.inverse_temperature.nunique() == 1


def test_forced_trials_teach_but_are_not_scored():
    table = simulation.participants(Q_LEARNING, 1).eval("choice = choice % 2")
    forced = table.index % 3 == 0
    for name, option in {"a": 0, "b": 1}.items():
        table[name] = np.where(forced & (table.choice != option), "", str(option))
    result = mrl.fit(table, options="a,b", models="chance,q_learning", recover=0, **COLUMNS)
    chance, learner = result.fits.iloc[0], result.fits.iloc[1]
    per_choice = result.findings.set_index("question").estimate.choices_beat_chance
    assert per_choice == pytest.approx(learner.held_out_log_likelihood / 20 + np.log(2))
    stay = result.simulations.query("source == 'data' and measure == 'stay'")["mean"]
    assert stay.mean() == pytest.approx((table.choice.diff() == 0)[~forced].mean())
    assert (chance.n_trials, chance.n_held_out) == (60, 20)
    assert chance.held_out_log_likelihood == pytest.approx(-20 * np.log(2))
    trials = [
        (0, [t.choice] if forced[t.Index] else [0, 1], t.choice, t.reward)
        for t in table.itertuples()
    ]
    expected = scipy_fit.value_learner(
        trials, 2, learner.learning_rate, learner.inverse_temperature
    )
    assert learner.bic == pytest.approx(2 * np.log(60) - 2 * expected)


def test_a_model_sees_what_is_shown_beside_each_option_before_the_choice():
    """Choices go by the amounts shown, so the model is a logistic regression."""
    random = np.random.default_rng(0)
    amounts, left = random.integers(1, 9, (2, 200)), random.integers(2, size=200)
    to_left = random.random(200) < expit(0.5 * (amounts[0] - amounts[1]))
    table = pd.DataFrame({"x": amounts[0], "y": amounts[1], "left": left, "right": 1 - left})
    table = table.assign(choice=np.where(to_left, "left", "right"), reward=random.random(200))

    def logits(p, memory, trial):
        return p.greed * jnp.array([trial.extra["x"], trial.extra["y"]]) @ trial.positions

    greedy = Model("greedy", {"greed": (0, 5)}, COIN.start, logits, COIN.learn)
    models = [greedy, sticky(greedy, "sticky_greedy"), "chance"]
    layout = COLUMNS | {"subject": None, "options": "left,right"}
    result = mrl.fit(table, extra="x,y", models=models, **layout)
    fit, signed = result.fits.iloc[0], np.where(to_left, 1, -1) * (amounts[0] - amounts[1])
    assert fit.log_likelihood == pytest.approx(np.log(expit(fit.greed * signed)).sum())
    assert fit.greed == pytest.approx(0.5, abs=0.15)
    assert set(result.parameters.model) == {"greedy"}
    assert set(result.simulations.source) == {"data", "chance"} and result.model_recovery is None
    with pytest.raises(mrl.InputError, match=r"'greedy' cannot be run.*'x'.*--extra"):
        mrl.fit(table, models=models, **layout)
    with pytest.raises(mrl.InputError, match="no probability"):
        mrl.fit(
            table.assign(x=table.x.mask(table.index == 3)), extra="x,y", models=greedy, **layout
        )


def test_an_edited_model_is_compiled_afresh():
    settings = {"gain": 1}

    def logits(p, values):
        return settings["gain"] * q_learners.logits(p, values)

    mine = replace(
        Q_LEARNING, name="mine", start=q_learners.start, logits=logits, learn=q_learners.learn
    )
    table, found = simulation.participants(Q_LEARNING, 1), []
    for settings["gain"] in (1, 2):
        fits = mrl.fit(table, models=mine, hierarchical=False, **COLUMNS).fits
        found.append(fits.inverse_temperature[0])
    assert found[0] == pytest.approx(2 * found[1], rel=0.01)


def test_a_long_sequence_among_short_ones_changes_no_lanes_result():
    data = simulated("q_learning", 70, trials=400)[0]
    mixed = Likelihood(Q_LEARNING, data.beginnings(np.where(np.arange(70) == 5, 400, 30)))
    points, trials = np.random.default_rng(0).random((70, 2)), as_list(data)
    expected = [
        scipy_fit.value_learner(trials[400 * n :][: mixed.data.length[n]], 3, *points[n])
        for n in range(70)
    ]
    np.testing.assert_allclose(mixed.derivatives(np.arange(70), points)[0], expected)
    np.testing.assert_allclose(mixed(points), expected)


def test_the_optimiser_finds_rosenbrocks_minimum_and_a_bound():
    def ridge(_, point):
        x, y = point.T
        slopes = [2 * (x - 1) - 400 * x * (y - x**2), 200 * (y - x**2)]
        guess = np.tile(100 * np.eye(2), (len(x), 1, 1))
        return -((1 - x) ** 2) - 100 * (y - x**2) ** 2, -np.transpose(slopes), guess

    starts = np.random.default_rng(0).uniform(-2, 0.5, (20, 2))
    for top, expected in ((2, [1, 1]), (0.5, [0.5, 0.25])):
        found = newton(ridge, starts, np.array([[-2, -2], [top, top]]), 1e-12, 500)
        assert found.converged.all()
        np.testing.assert_allclose(found.point, [expected] * 20, atol=1e-4)


def test_the_search_finds_the_highest_of_many_peaks_and_admits_when_it_is_unsure():
    """The chance of heads has dozens of peaks, and the highest is at (3, 3)."""

    def rugged(ripple):
        def logits(p, memory):
            dips = sum(0.01 * (x - 3) ** 2 + 1 - jnp.cos(ripple * (x - 3)) for x in (p.x, p.y))
            return jnp.array([-dips, 0, 0])

        return Model("rugged", {"x": (-5, 5), "y": (-5, 5)}, COIN.start, logits, COIN.learn)

    data = tosses([0] * 200).data
    smooth, rough = maximise([rugged(0), rugged(4)], data, seed=0).values()
    np.testing.assert_allclose([smooth.point[0], rough.point[0]], 3, atol=0.01)
    assert smooth.converged.all() and not rough.converged.any()


def test_estimates_match_scipy_cover_the_truth_and_gain_from_pooling():
    data, truth = simulated("q_learning", 150, seed=1)
    table = simulation.participants(Q_LEARNING, 150, seed=1)
    result = mrl.fit(table, models="q_learning", recover=0, **COLUMNS)
    fits, pooled = result.fits, result.hierarchical_fits
    theirs = scipy_fit.fit("q_learning", as_list(data)[:90], 3, 3)
    assert (
        fits.log_likelihood[0] == pytest.approx(theirs, abs=1e-5) and fits.converged.mean() > 0.95
    )
    for name, true in zip(Q_LEARNING.parameters, truth.T, strict=True):
        assert np.mean((pooled[name] - true) ** 2) < np.mean((fits[name] - true) ** 2)
        assert (
            0.91 < np.mean((pooled[f"{name}_low"] < true) & (true < pooled[f"{name}_high"])) < 0.995
        )


def test_a_parameter_that_changes_nothing_keeps_a_wide_interval():
    idle = Model("idle", {"heads": (0, 1), "idle": (0, 1)}, COIN.start, COIN.logits, COIN.learn)
    pooled = pooling.pool(Likelihood(idle, simulated("q_learning", 100)[0]), np.zeros(100, int), 0)
    assert pooled.unconstrained.mean(axis=0).round(1).tolist() == [0, 1]
    assert np.median(pooled.quantile(0.975) - pooled.quantile(0.025), axis=0)[1] > 0.9
    assert centres(idle, pooled, {"": range(100)}).centre.isna().tolist() == [False, True]


def test_a_group_agrees_with_integration_on_a_grid():
    """With 15 tosses each, much of the spread between people's shares is noise."""
    random, grid = np.random.default_rng(0), np.linspace(-8, 8, 401)
    heads = random.random((60, 15)) < expit(random.normal(0.5, 1, (60, 1)))
    data = simulated("chance", 60, 15)[0].with_arrays(choice=1 * ~heads.ravel())
    pooled = pooling.pool(Likelihood(COIN, data), np.zeros(60, int), seed=0)
    count, (centre,), (spread,) = heads.sum(axis=1, keepdims=True), *wide_prior(COIN)
    likelihoods = expit(grid) ** count * (expit(-grid) / 2) ** (15 - count)

    def log_marginal(variance):  # for each centre on the grid
        priors = norm.pdf(grid[:, None], grid, np.sqrt(variance)) * 0.04
        return np.log(likelihoods @ priors).sum(axis=0) + norm.logpdf(grid, centre, spread)

    variances = np.linspace(0.3, 2, 35)  # the wide prior counts as one more person
    heights = [log_marginal(v).max() + norm.logpdf(spread, 0, np.sqrt(v)) for v in variances]
    assert pooled.prior.variance[0, 0] == pytest.approx(variances[np.argmax(heights)], abs=0.07)
    joint = log_marginal(pooled.prior.variance[0, 0])
    assert pooled.log_evidence.sum() == pytest.approx(logsumexp(joint) + np.log(0.04), abs=1)
    exact = np.cov(grid, aweights=np.exp(joint - joint.max()), ddof=0)
    assert pooled.prior.centre_variance[0, 0] == pytest.approx(exact, rel=0.1)


def tosses(choices):
    task = simulated("chance", 1, len(choices))[0]
    return Likelihood(COIN, task.with_arrays(choice=np.array(choices)))


def test_the_evidence_equals_its_integral():
    pooled = pooling.pool(tosses([0] * 27 + [1] * 3), np.zeros(1, int), seed=0)
    (centre,), (spread,) = wide_prior(COIN)
    logits = np.linspace(-10, 10, 2001)
    heads = from_logits(COIN, logits)
    density = norm.pdf(logits, centre, np.sqrt(spread**2 + pooled.prior.variance[0, 0]))
    integral = np.trapezoid(heads**27 * ((1 - heads) / 2) ** 3 * density, logits)
    assert pooled.log_evidence[0] == pytest.approx(np.log(integral), abs=0.1)


def test_a_population_with_well_measured_members_gets_students_interval():
    """Each of 16 people tosses a coin of their own 900 times."""
    random = np.random.default_rng(0)
    heads = random.random((16, 900)) < expit(random.normal(0.5, 1, (16, 1)))
    table = pd.DataFrame({"choice": np.where(heads, 0, random.integers(1, 3, heads.shape)).ravel()})
    data = simulated("chance", 16, 900)[0].with_arrays(choice=table.choice.to_numpy())
    posterior = pooling.pool(Likelihood(COIN, data), np.zeros(16, int), seed=0)
    given = centres(COIN, posterior, {"": range(16)})[["centre", "low", "high"]]
    seen = logit(heads.mean(axis=1))
    spread = np.sqrt((15 * seen.var(ddof=1) + 2**2) / 17)  # the wide prior is one more person
    expected = seen.mean() + np.array([0, -1, 1]) * student.ppf(0.975, 17) * spread / 4
    np.testing.assert_allclose(logit(given.to_numpy()[0]), expected, atol=0.03)


def test_the_held_out_score_knows_nothing_of_the_held_out_choices():
    """After 40 heads in 60, only 9 of the last 30 are. A flat prior gives nearly this score."""
    problem = tosses([0, 0, 1] * 20 + [0] * 9 + [1] * 21)
    count, score = pooling.held_out(COIN, problem.data, np.zeros(1, int), seed=0)
    if_all_were_seen = betaln(59, 63) - betaln(50, 42) - 21 * np.log(2)
    expected = betaln(50, 42) - betaln(41, 21) - 21 * np.log(2)
    assert count == 30 and if_all_were_seen > expected + 2
    assert score[0] == pytest.approx(expected, abs=0.7)


def test_a_model_replayed_on_a_rebuilt_reversal_task_behaves_as_on_the_real_one():
    data, truth = simulated("q_learning", 300)
    curves = simulation.curves(data, {Q_LEARNING: truth}, seed=0)
    real, rebuilt = (
        own.set_index(["measure", "at"])["mean"] for _, own in curves.groupby("source")
    )
    assert np.ptp(real.reward) > 0.25  # it falls at each reversal
    assert np.corrcoef(real.reward, rebuilt.reward)[0, 1] > 0.9
    assert abs(real - rebuilt).groupby("measure").mean().max() < 0.05
    choice, reward = (data.arrays[name].reshape(300, 90) for name in ("choice", "reward"))
    stayed, paid = choice[:, 1:] == choice[:, :-1], reward[:, :-1] == 1
    effects = np.mean(stayed, axis=1, where=paid) - np.mean(stayed, axis=1, where=~paid)
    assert real.outcome_effect[1] == pytest.approx(effects.mean())


def test_recovery_finds_models_and_parameters_that_a_design_can_show():
    models = [MODELS["chance"], Q_LEARNING]
    task = simulation.own_design(simulated("q_learning", 5, 200)[0], 2, people=20, seed=0)
    winners, estimates = simulation.recovery(models, task, seed=0)
    assert len(winners) == 40 and (winners.true_model == winners.best_model).mean() > 0.75
    for _, own in estimates.groupby("parameter"):
        assert own.truth.corr(own.estimate) > 0.7


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        (["q_lerning"], "Did you mean 'q_learning'"),
        (["chance"], "at least one model with a parameter"),
        ([COIN, COIN], "Two models are named 'coin'"),
        ([Model("mood", {"a": (0, 1)}, COIN.start, COIN.logits, COIN.learn)], "Two models"),
        ([Model("slip", {"a": (0, 1)}, COIN.start, COIN.logits, COIN.learn)], "'slip'.*'heads'"),
        ([len], "name or an mrl.behaviour.Model"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(table, models, cause):
    with pytest.raises(mrl.InputError, match=cause):
        mrl.fit(table, models=models, **COLUMNS)


def test_a_parameter_needs_finite_bounds():
    with pytest.raises(mrl.InputError, match=r"'a' needs .* finite bounds"):
        Model("open", {"a": (0, np.inf)}, COIN.start, COIN.logits, COIN.learn)
