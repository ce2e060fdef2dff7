"""What ``mrl fit`` writes, what it refuses to write over, and what can be read back."""

import json
import re
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import mrl
from mrl.behaviour import read_fits, report, simulation
from mrl.behaviour.models import MODELS
from mrl.book.files import CHAPTERS

COLUMNS = {"subject": "subject", "choice": "choice", "reward": "reward"}
OPTIONS = ["--subject", "subject", "--choice", "choice", "--reward", "reward"]


@pytest.fixture
def table():
    table = simulation.participants(MODELS["q_learning"], 4)
    names = {0: "=1+1", 1: "007", 2: "<b>x</b>", 3: "NA"}
    groups = np.where(table.subject < 2, "<i>one</i>", "@two")
    table = table.assign(reward=10 * table.reward, choice=table.choice.clip(0, 1))
    table["forgone"] = np.where(table.index % 5, 10 - table.reward, np.nan)
    return table.assign(subject=table.subject.map(names), group=groups, happy=table.index % 7)


def test_the_guides_own_model_learns_from_forgone_outcomes(table, tmp_path):
    guide = (CHAPTERS / "fitting_guide.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(import.*?)```", guide, re.S)[1])
    own, name = table[table.subject == "007"], f"{tmp_path}/mine.py:both_outcomes"
    result = mrl.fit(own, extra="forgone", models=name, hierarchical=False, **COLUMNS)
    fit, values, expected = result.fits.iloc[0], np.full(2, 0.5), 0
    for trial in own.itertuples():
        expected += log_softmax(fit.inverse_temperature * values)[trial.choice]
        values[trial.choice] += fit.learning_rate * (trial.reward / 10 - values[trial.choice])
        if not np.isnan(trial.forgone):
            other = 1 - trial.choice
            values[other] += fit.forgone_rate * (trial.forgone / 10 - values[other])
    assert fit.log_likelihood == pytest.approx(expected) and fit.forgone_rate > 0
    assert "Not simulated" in report.page(result)


def test_the_report_says_which_models_behave_like_the_subjects():
    table = simulation.participants(MODELS["sticky_q_learning"], 40)
    models = "sticky_q_learning,q_learning,chance"
    page = report.page(mrl.fit(table, models=models, hierarchical=False, **COLUMNS))
    assert "Yes for sticky_q_learning" in page
    assert re.search("No for chance: .*rewards earned.*repeated.*effect of outcomes", page)
    assert all(colour.lower() in page for colour in report.COLOURS[:3])


def test_the_command_writes_one_whole_page_and_names_stay_text(table, command, tmp_path):
    table.to_csv(tmp_path / "trials.csv")
    extras = ["--group", "group", "--rating", "happy", "--recover", "4", "--out", "out"]
    models = ["--models", "chance,q_learning,asymmetric"]
    assert "subjects: 4" in command("fit", "trials.csv", *OPTIONS, *models, *extras)

    out, names = tmp_path / "out", list(table.subject.unique())
    result = read_fits(out)
    assert list(result.fits.subject.unique()) == names and len(result.model_recovery) == 12
    assert [path.name for path in (out / "report").iterdir()] == ["index.html"]
    assert "\n'=1+1,<i>one</i>," in (out / "fits.csv").read_text()
    assert ",'@two," in (out / "parameters.csv").read_text()
    workbook = pd.read_excel(
        out / "fits.xlsx", engine="calamine", dtype=object, keep_default_na=False
    )
    assert list(workbook.subject.unique()) == names
    page = (out / "report/index.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>x</b>" not in page and "<i>one</i>" not in page
    assert all(escape(sentence) in page for sentence in result.conclusions)
    assert not re.search(r"src=|<link|<script", page)
    linked = set(re.findall(r'href="\.\./([\w.]+)"', page))
    assert linked == {path.name for path in out.glob("*.csv")} | {"fits.xlsx"}

    (out / "what_was_read.json").write_text('{"format_version": 4}')
    with pytest.raises(mrl.InputError, match="format 4, which needs a newer mrl"):
        read_fits(out)


@pytest.mark.parametrize(
    ("theirs", "given", "cause"),
    [
        ("out/rating_fits.csv", "trials.csv", "rating_fits.csv was not made by mrl"),
        ("out/report/trials.csv", "out/report/trials.csv", "would replace"),
    ],
)
def test_the_command_spares_the_users_files(table, command, tmp_path, theirs, given, cause):
    (tmp_path / theirs).parent.mkdir(parents=True)
    for name in (theirs, given):
        table.to_csv(tmp_path / name)
    said = command("fit", given, *OPTIONS, "--out", "out", status=2)
    assert cause in said and "fitting" not in said
    assert (tmp_path / theirs).read_text() == table.to_csv()


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_tables_from_earlier_releases_open_whole(release):
    folder = Path(__file__).with_name(f"fitted_by_{release}")
    result = read_fits(folder)
    assert set(result.tables()) == {path.stem for path in folder.glob("*.csv")}
    assert result.summary == json.loads((folder / "what_was_read.json").read_bytes())
    assert bool(result.conclusions) == (folder / "conclusions.txt").exists()
    for name, table in result.tables().items():
        raw = pd.read_csv(folder / f"{name}.csv")
        if "subject" in table:
            assert set(table.pop("subject")) == {"007", "=x"} and len(raw.pop("subject"))
        pd.testing.assert_frame_equal(table, raw)


def test_the_smallest_study_still_gets_a_report():
    table = pd.DataFrame({"subject": "a", "choice": [0, 1], "reward": [0, 1], "happy": [1, 2]})
    result = mrl.fit(table, rating="happy", models="q_learning", recover=2, **COLUMNS)
    assert result.parameters is None and "not analysed" in result.conclusions[-1]
    assert "too few subjects to judge" in report.page(result)
