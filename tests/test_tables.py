import re
import shlex

import numpy as np
import pandas as pd
import pytest

import mrl
from mrl.behaviour.likelihood import reward_scale, sequences
from mrl.behaviour.trials import Layout, read_trials

COLUMNS = {"subject": "id", "choice": "choice", "reward": "reward"}
CLEAN = "id,choice,reward\n007,1,0\n007,2,1.5\n007,,\n007,2,3\nZoë,1,3\nZoë,1,0\n"
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and blank rows": "Study 1, pilot\n\n" + CLEAN.replace("Zoë,1,3", ",,\n\nZoë,1,3"),
    "headers in another case": CLEAN.replace("id,choice,reward", "ID, Choice ,REWARD"),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "files joined": CLEAN.replace("Zoë,1,3", "id,choice,reward\nZoë,1,3"),
    "choices as decimals": CLEAN.replace("007,2,3", "007,2.0,3"),
    "choices as words": CLEAN.replace(",1,", ",left,")
    .replace(",2,", ",right,")
    .replace("left,3", "Left,3"),
    "rewards in points": CLEAN.replace(",0\n", ",-10\n")
    .replace("1.5", "0")
    .replace(",3\n", ",10\n"),
    "misses as NA, with a reward": CLEAN.replace("007,,", "007,NA,too slow"),
    "interleaved subjects": "\n".join(CLEAN.splitlines()[n] for n in (0, 1, 5, 2, 3, 6, 4)),
}


def load_trials(source, **layout):
    return read_trials(source, Layout(**layout))


@pytest.fixture
def read(tmp_path):
    def load(text, encode="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encode))
        return load_trials(tmp_path / "t.csv", **COLUMNS | options)

    return load


def made_in(trials):
    return trials.rows[trials.rows.choice != ""]


def assert_as_clean(trials):
    made = made_in(trials)
    arrays = sequences(made).arrays
    assert list(made.subject) == ["007"] * 3 + ["Zoë"] * 2
    assert arrays["choice"].tolist() == [0, 1, 1, 0, 0]
    assert arrays["reward"].tolist() == [0, 0.5, 1, 1, 0]
    assert arrays["offered"].shape == (5, 2) and arrays["offered"].all()


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert_as_clean(read(SAVED[form]))


def test_encodings(read):
    assert_as_clean(read(CLEAN, "utf-16"))
    assert_as_clean(read(CLEAN, "cp1252", encoding="cp1252"))
    with pytest.raises(mrl.InputError, match=r"Row 6 .* --encoding"):
        read(CLEAN, "cp1252")


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    table = pd.DataFrame(
        {
            "id": ["007"] * 4 + ["Zoë"] * 2,
            "choice": [1, 2, None, 2, 1, 1],
            "reward": [0, 1.5, None, 3, 3, 0],
        }
    )
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["pilot"]}).to_excel(book, sheet_name="notes")
        table.to_excel(book, sheet_name="trials", startrow=2)
    assert_as_clean(load_trials(tmp_path / "t.xlsx", **COLUMNS))
    assert_as_clean(load_trials(table, **COLUMNS))


@pytest.mark.parametrize("code", ["0", "-1", "999", "timeout"])
def test_a_missing_code_blanks_the_choice_and_no_real_reward(read, code):
    assert_as_clean(read(CLEAN.replace("007,,", f"007,{code},-999"), missing=code))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("choice", "choise"), "Did you mean 'choise'"),
        (CLEAN.replace("1.5", "lots"), "'reward', row 3 holds 'lots'"),
        (CLEAN.replace("1.5", ""), "'reward', row 3 is empty"),
        (CLEAN.replace("1.5", "1,5"), "Row 3 has 4 fields"),
        (CLEAN.replace("1.5", '"1,500"'), "row 3 holds '1,500'.*--decimal"),
        (CLEAN.replace("007,,", "007,-1,0"), "'choice', row 4 .*--missing -1"),
        (CLEAN.replace("007,,", "007,timeout,0"), "row 4 .*--missing timeout"),
        (CLEAN.replace("Zoë,1,0", ",1,0"), "'id', row 7 is empty"),
        (CLEAN.replace("Zoë,1,0", "zoë,1,0"), "'id', row 7 .*spells"),
        (CLEAN + "Total,7,7.5\n", "row 8 .*totals"),
        (CLEAN + "Zoë,2", "Row 8 has 2 fields"),
        (CLEAN.replace(",2,", ",1,"), "two or more options"),
        ("id,choice,reward,reward\na,1,0,0\na,2,1,1\n", "2 columns are named"),
        ("", "empty"),
        ("id,choice,reward\n", "no rows"),
        (CLEAN.replace("007,2,1.5", '007,"2,1.5').replace("Zoë,1,3", 'Zoë,1",3'), "opens a quote"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(mrl.InputError, match=cause):
        read(text)


def test_states_offer_their_own_options_and_sessions_restart(read):
    text = "id,day,n,pair,choice,reward\na,2,1,AB,B,0\n"
    text += "a,1,2,CDE,C,1\na,1,1,AB,A,1\nb,1,1,CDE,D,0\nb,1,2,CDE,E,0\nb,1,3,CDE,C,0\n"
    trials = read(text, state="pair", session="day", trial="n")
    assert trials.rows.offered.map(len).tolist() == [2, 3, 2, 3, 3, 3]
    assert trials.rows.row.tolist() == [4, 3, 2, 5, 6, 7]
    assert trials.rows.session.tolist() == [1, 1, 2, 3, 3, 3]


def test_ratings_mixed_with_other_questions(read):
    text = "id,choice,reward,question,answer\na,1,0,happy,0\na,2,1,tired,9\n"
    text += "a,2,1,,\na,1,1,happy,-1\na,1,1,happy,5\n"
    with pytest.raises(mrl.InputError, match="--rating-where question=happy"):
        read(text, rating="answer")
    ratings = read(text, rating="answer", rating_where="question=Happy", missing=[-1]).rows.rating
    assert ratings.dropna().to_dict() == {0: 0, 4: 5}


def session(trials=40, **columns):
    """One subject's table, with two options and outcomes that vary."""
    count = np.arange(trials)
    usual = {"id": "a", "choice": count % 3 % 2 + 1, "reward": count // 2 % 2}
    return pd.DataFrame(usual | {name: make(count) for name, make in columns.items()})


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (session(cue=lambda n: n % 2), {"session": "cue"}, "--state cue"),
        (session(rt=lambda n: 0.3 + n / 70), {"session": "rt"}, "every 1.0 trials"),
        (session(rt=lambda n: 300 + n), {"state": "rt"}, "met 1.0 times"),
        (session(rt=lambda n: 300 + n), {"choice": "rt"}, "measurement"),
        (session(400, rt=lambda n: 0.3 + n % 20 / 70), {"choice": "rt"}, "measurement"),
        (session(n=lambda n: n % 20), {"trial": "n"}, "twice in one session"),
        (session(cue=lambda n: n % 2), {"group": "cue"}, "changes within subject a"),
        (session(arm=lambda n: 0 * n), {"group": "arm"}, "2 to 12 groups"),
        (session(id=lambda n: n // 20), {"subject": None}, "'id' seems to name several people"),
        (session(loss=lambda n: n % 5), {"reward": "reward+loss"}, "--reward reward-loss"),
        (session(), {"reward": "reward+los"}, "Unknown column 'los'"),
        (
            session(a=lambda n: 0 * n + 1, b=lambda n: 0 * n + 3),
            {"options": "a,b"},
            "row 1 holds '2'",
        ),
        (session(), {"where": "id"}, "COLUMN=VALUE"),
        (session(), {"where": "id=b"}, "Unknown value of 'id'"),
        (session(), {"first_value": np.nan}, "first_value must be"),
        (session().to_dict("list"), {}, "not this dict.*DataFrame"),
        ([], {}, "must be a DataFrame"),
        ("trials.mat", {}, "writetable"),
        ("absent.csv", {}, "absent.csv: No such file"),
    ],
)
def test_a_design_that_would_be_misread_is_refused_with_its_cause(table, options, cause):
    with pytest.raises(mrl.InputError, match=cause):
        mrl.fit(table, **COLUMNS | options)


@pytest.mark.parametrize("code", ["no response", 0])
def test_the_advice_for_a_missed_trial_can_be_pasted(code):
    table = session().astype(object)
    table.loc[[3, 9], ["choice", "reward"]] = [code, 0]
    with pytest.raises(mrl.InputError) as refusal:
        load_trials(table, **COLUMNS)
    _, *values = shlex.split(re.search(r"--missing [^;]+", str(refusal.value))[0])
    assert len(made_in(load_trials(table, missing=values, **COLUMNS))) == 38


def test_a_zero_can_be_declared_an_option():
    table = session()
    table.loc[3, "choice"] = 0
    assert set(load_trials(table, missing="NA", **COLUMNS).rows.offered.map(len)) == {3}


def test_options_that_change_are_noticed_and_a_choice_may_name_its_side():
    table = session(left=lambda n: n % 4, right=lambda n: (n + 1) % 4)
    by_side = table.assign(choice=np.where(table.choice == 1, "left", "Right"))
    by_name = table.assign(choice=np.where(table.choice == 1, table.left, table.right))
    with pytest.raises(mrl.InputError, match="--options left,right"):
        load_trials(by_name, **COLUMNS)
    for spelt in (by_side, by_name):
        rows = load_trials(spelt, options="left,right", **COLUMNS).rows
        assert rows.choice.tolist() == by_name.choice.astype(str).tolist()
        assert rows.offered[3] == ("0", "3")


def test_subjects_are_offered_their_own_stimuli_and_options_that_they_never_tried():
    def offers(*people):
        rows = [(n, c, t % 2) for n, chosen in enumerate(people) for t, c in enumerate(chosen)]
        trials = load_trials(pd.DataFrame(rows, columns=["id", "choice", "reward"]), **COLUMNS)
        return trials.rows.groupby("subject").offered.first().map(len).tolist()

    assert offers("abab", "cdcd", "bcbc") == [2, 2, 2]
    assert offers("abca", "abab", "xyxy") == [3, 3, 2]


def test_a_column_that_seems_to_say_what_was_on_offer_is_pointed_out():
    table = session(pair=lambda n: n // 20, choice=lambda n: n // 20 * 2 + n % 2, loss=lambda n: -n)
    notes = load_trials(table, **COLUMNS).summary["please check"]
    assert "one value of 'pair'" in notes and "'loss' was not used" in notes


def test_gains_and_losses_add_up_and_values_start_at_zero(read):
    text = "id,choice,win,loss\na,1,100,\na,2,100,-1250\na,1,50,0\na,2,,-50\na,1,100,0\n"
    rows = read(text, reward="win+loss").rows
    assert rows.reward.tolist() == [100, -1150, 50, -50, 100]
    assert reward_scale(rows) == (0, 2 * 290)


def test_a_counter_within_each_condition_keeps_the_files_order():
    table = session(cue=lambda n: n % 2, n=lambda n: n // 2)
    assert load_trials(table, state="cue", trial="n", **COLUMNS).rows.row.tolist() == [*range(40)]
    with pytest.raises(mrl.InputError, match="twice"):
        load_trials(table[::-1], state="cue", trial="n", **COLUMNS)


def test_ratings_repeated_down_the_rows():
    table = session(happy=lambda n: n // 4 * 7 % 10)
    with pytest.raises(mrl.InputError, match="repeat 10 ratings over 40 rows"):
        load_trials(table, rating="happy", **COLUMNS)
    for which, rated in {
        "first": range(0, 40, 4),
        "last": range(3, 40, 4),
        "keep": range(40),
    }.items():
        rows = load_trials(table, rating="happy", rating_repeats=which, **COLUMNS).rows
        assert rows.rating.dropna().index.tolist() == list(rated)


def test_a_file_for_each_participant_as_psychopy_writes_it(tmp_path):
    text = "\ufeffintro.keys,key.keys,points,trials.thisN,\nspace,,,,\n"
    text += ",left,1,0,\n,None,,1,\n,right,0,2,\n,,,,\n"
    (tmp_path / "p1.csv").write_text(text, encoding="utf-8")
    (tmp_path / "p2.csv").write_text("Points,trials.thisN,key.keys\n0,0,left\n")
    layout = {"choice": "key.keys", "reward": "points", "trial": "trials.thisN"}
    files = sorted(tmp_path.iterdir())
    with pytest.raises(mrl.InputError, match=r"row 4 of p1\.csv holds 'None'"):
        load_trials(files, **layout)
    made = made_in(load_trials(files, missing="None", **layout))
    expected = [["p1", 3, "left", 1], ["p1", 5, "right", 0], ["p2", 2, "left", 0]]
    assert made[["subject", "row", "choice", "reward"]].to_numpy().tolist() == expected
    with pytest.raises(mrl.InputError, match="given twice"):
        load_trials(files * 2, **layout)


def test_a_file_as_jspsych_writes_it_with_ratings_on_rows_of_their_own(read):
    page = "<p>Welcome, and thank you.</p>\n" * 30
    text = f'"task","stimulus","response","won","block"\n"intro","{page}"," x",,\n'
    text += (
        '"choice",,"f",1,1\n"feedback",,null,,\n"happy",,70,,\n"choice",,"j",0,2\n"happy",,30,,\n'
    )
    layout = {"subject": None, "choice": "response", "reward": "won", "session": "block"}
    with pytest.raises(mrl.InputError, match="--where"):
        read(text, **layout)
    rows = read(
        text, where="task=choice", rating="response", rating_where="task=happy", **layout
    ).rows
    assert rows.choice.tolist() == ["f", "", "j", ""] and rows.session.tolist() == [1, 1, 2, 2]
    assert rows.rating.dropna().tolist() == [70, 30] and set(rows.subject) == {"t"}


def test_rows_that_are_left_out_take_their_ratings_with_them():
    table = session(day=lambda n: n // 20, asked=lambda n: n % 2, happy=lambda n: n)
    layout = {"rating": "happy", "rating_where": "asked=1", "where": ["day=0"]}
    assert load_trials(table, **COLUMNS | layout).rows.rating.max() == 19


def saved(folder, *names, table=None):
    for name in names:
        (session(n=lambda n: n) if table is None else table).drop(columns="id").to_csv(
            folder / name
        )
    return [folder / name for name in names]


def test_bids_files_give_the_subject_and_the_order_of_runs(tmp_path):
    runs = [(who, run) for who in "ba" for run in (10, 2)]
    files = saved(tmp_path, *(f"sub-{who}_task-x_run-{run}_events.csv" for who, run in runs))
    layout = COLUMNS | {"subject": None, "trial": "n"}
    joined, apart = (load_trials(files, session=name, **layout) for name in (None, "run"))
    firsts = joined.rows.drop_duplicates("file")
    assert firsts.subject.tolist() == ["sub-a", "sub-a", "sub-b", "sub-b"]
    assert firsts.file.str.extract(r"run-(\d+)")[0].tolist() == ["2", "10", "2", "10"]
    assert firsts.index.tolist() == [0, 40, 80, 120]
    assert joined.rows.session.nunique() == 2 and "--session run" in joined.summary["please check"]
    assert apart.rows.session.nunique() == 4
    with pytest.raises(mrl.InputError, match=r"several tasks \(x, y\)"):
        load_trials(files + saved(tmp_path, "sub-a_task-y_events.csv"), **layout)


@pytest.mark.parametrize(
    ("names", "repeats"),
    [
        ("p1_run1 p1_run2", True),
        ("anna_day1 anna_Day2 ben_day1", True),
        ("7_pre 7_post", True),
        ("p1_a p1_b p2_a p2_b", True),
        ("p1_task_2024-05-01 p1_task_2024-05-08 p2_task_2024-05-01", True),
        ("p1 p2 p10", False),
        ("exp1_p01 exp1_p02", False),
        ("participant1 participant2", False),
        ("p1_run1 p2_run1", False),
    ],
)
def test_file_names_that_may_repeat_a_person_are_asked_about(tmp_path, names, repeats):
    files, layout = saved(tmp_path, *(f"{name}.csv" for name in names.split())), dict(COLUMNS)
    layout["subject"] = None
    if repeats:
        with pytest.raises(mrl.InputError, match=r"repeats of one person.*--subject file"):
            load_trials(files, **layout)
        layout["subject"] = "file"
    assert list(load_trials(files, **layout).rows.subject.unique()) == names.split()


def test_each_file_finds_its_own_columns(tmp_path):
    both = session(Reward=lambda n: "win")
    files = saved(tmp_path, "a.csv", "b.csv", table=both)
    files += saved(tmp_path, "c.csv", table=session().rename(columns={"reward": "Reward"}))
    rows = load_trials(files, choice="choice", reward="reward").rows
    assert rows.reward.tolist() == 3 * both.reward.tolist()


def test_extra_columns_are_numbers_or_numbered_words():
    table = session(
        size=lambda n: np.where(n == 1, "", "1,5"), frame=lambda n: ["Loss", "gain"] * 20
    )
    trials = load_trials(table, extra="size,frame", **COLUMNS)
    extra = sequences(trials.rows).arrays["extra"]
    np.testing.assert_array_equal(extra["size"][:3], [1.5, np.nan, 1.5])
    assert extra["frame"][:2].tolist() == [1, 0]
    assert "gain as 0, loss as 1" in trials.summary["please check"]
    table.loc[5, "size"] = "big"
    with pytest.raises(mrl.InputError, match="'size', row 5 holds 'big'"):
        load_trials(table, extra="size", **COLUMNS)
