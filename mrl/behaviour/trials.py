"""Turn a table with a row for each trial into trials: whose, in what order, and what happened."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from mrl.behaviour import checks
from mrl.behaviour.tables import (
    Column,
    as_text,
    bids_entities,
    categories,
    category,
    column_of,
    first_few,
    folded,
    numbers,
    read_table,
    refuse,
)
from mrl.experiments.quantities import InputError, Real, checked, unknown

ROLES = ("subject", "choice", "reward", "state", "session", "trial", "group", "rating")


@dataclass
class Layout:
    """The arguments of :func:`mrl.fit` that describe the table."""

    choice: str
    reward: str
    subject: str | None = None
    state: str | None = None
    session: str | None = None
    trial: str | None = None
    options: Any = ()
    extra: Any = ()
    group: str | None = None
    rating: str | None = None
    rating_where: str | None = None
    rating_repeats: str | None = None
    where: Any = ()
    missing: Any = ()
    first_value: float | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        self.options, self.extra = (_listed(names, ",") for names in (self.options, self.extra))
        self.where, self.missing = _listed(self.where), _listed(self.missing)
        for role in ROLES:  # a DataFrame's columns may be numbered
            if getattr(self, role) is not None:
                setattr(self, role, str(getattr(self, role)))
        checked("decimal", Literal[".", ","], self.decimal or ".")
        checked("rating_repeats", Literal["first", "last", "keep"], self.rating_repeats or "keep")
        checked("first_value", Real, self.first_value or 0)
        if len({folded(str(name)) for name in (self.subject, self.choice, self.reward)}) < 3:
            raise InputError("subject, choice and reward must be three different columns.")
        if len(self.options) == 1:
            raise InputError("--options needs two or more columns, as in --options left,right.")
        if self.rating is None and (self.rating_where or self.rating_repeats):
            raise InputError("--rating-where and --rating-repeats need --rating.")


def _listed(given: Any, separator: str | None = None) -> list[str]:
    if separator and isinstance(given, str):
        return [part.strip() for part in given.split(separator)]
    many = isinstance(given, list | tuple | set)
    return [as_text(item) for item in (given if many else [given]) if item is not None]


class Trials(NamedTuple):
    """``rows`` are in order within each subject. Their columns are file, row, subject, group,
    session, state, choice (empty if none was made), offered, shown (the cells of the options'
    columns), reward, rating and each ``extra:name``."""

    rows: pd.DataFrame
    summary: dict[str, str]
    first_value: float | None


def read_trials(source: Any, layout: Layout) -> Trials:
    table, is_trial = _selected(source, layout)
    codes = {category(code) for code in layout.missing} - {""}
    choices = categories(table[layout.choice])
    choices = np.where(is_trial & ~np.isin(choices, list(codes)), choices, "")
    made = choices != ""
    unused = checks.unused(table, *(getattr(layout, role) for role in ROLES), *layout.extra)
    subjects, notes = _subjects(table, layout, made, unused)
    checks.choice_codes(table[layout.choice], choices)
    rewards = _rewards(table, layout, made, codes)
    notes += checks.unused_losses(unused, layout.reward, rewards)
    shown = np.array([categories(table[name]) for name in layout.options]).reshape(-1, len(table)).T
    if layout.options:
        choices = _among_options(table, layout, choices, shown)
    elif not layout.missing:
        checks.rare_zero(table[layout.choice], choices, rewards)
    rows = table.index.to_frame(index=False).assign(
        subject=subjects,
        group=_labels(table, layout.group, made),
        session=_labels(table, layout.session, made),
        state=_labels(table, layout.state, made),
        choice=choices,
        shown=list(map(tuple, shown)),
        reward=rewards,
        rating=_ratings(table, layout, codes, unused),
    )
    for name in layout.extra:
        rows[f"extra:{name}"] = _extra(table[name].where(made, ""), layout.decimal, codes, notes)
    rows = _in_order(rows, table, layout)
    rows["rating"] = _without_repeats(rows, layout)
    choosing = rows[rows.choice != ""]
    checks.design(choosing, layout.session, layout.state, layout.group)
    if layout.options:
        rows["offered"] = choosing.shown.map(lambda cells: tuple(sorted(set(cells) - {""})))
    else:
        checks.recurring_options(choosing, layout.choice)
        rows["offered"] = _inferred_offers(choosing)
        notes += [] if layout.state else checks.changing_options(unused[made], choices[made])
    active = rows.subject.isin(rows.subject[rows.offered.str.len() > 1])
    if not active.any():
        raise InputError(f"No trial offers two different options in the columns {layout.options}.")
    if not active.all():
        idle = first_few(rows.subject[~active].unique())
        notes.append(f"Subjects left out, having made no free choice: {idle}.")
    rows = rows[active].reset_index(drop=True)
    notes += checks.odd_subjects(choosing)
    return Trials(rows, _summary(rows, layout, notes), layout.first_value)


def _selected(source: Any, layout: Layout) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows to read, and which are trials: a rating may have a row of its own."""
    asked = _listed(layout.rating_where)
    required = _listed([layout.subject, layout.choice, layout.state, layout.session, layout.trial])
    optional = _listed([layout.reward, layout.group, layout.rating])
    optional += [name for _, name in _signed_terms(layout.reward)]
    optional += [condition.partition("=")[0] for condition in layout.where + asked]
    required += layout.options + layout.extra
    table = read_table(source, required, optional, layout.encoding, layout.sheet)
    is_trial = wanted = _matching(table, layout.where)
    if any(asked[0].startswith(f"{each.partition('=')[0]}=") for each in layout.where if asked):
        wanted = _matching(table, layout.where + asked)
    return table[wanted], is_trial[wanted]


def _matching(table: pd.DataFrame, conditions: list[str]) -> np.ndarray:
    """Rows that have, in each column named by a ``column=value``, one of its values."""
    allowed: dict[str, np.ndarray] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"A condition reads COLUMN=VALUE, not {condition!r}.")
        present = categories(column_of(table, name))
        if not (matches := present == category(value)).any():
            raise unknown(f"value of {name!r}", value, filter(None, pd.unique(present)[:20]))
        allowed[name] = allowed.get(name, matches) | matches
    return np.all([np.ones(len(table), bool), *allowed.values()], axis=0)


def _subjects(
    table: pd.DataFrame, layout: Layout, made: np.ndarray, unused: pd.DataFrame
) -> tuple[np.ndarray, list[str]]:
    """Each row's subject, from a column or else from its file's name; and notes for the user."""
    if layout.subject is not None:
        checks.subject_names(table[layout.subject], made)
        return table[layout.subject].to_numpy(object), []
    files = table.index.get_level_values("file")
    stems = {file: str(Path(file or "subject").with_suffix("")) for file in files.unique()}
    bids = {file: parts for file in stems if (parts := bids_entities(file))}
    checks.file_names(unused, [stems[file] for file in stems if file not in bids])
    names = stems | {file: f"sub-{parts['sub']}" for file, parts in bids.items()}
    notes = [] if layout.session else checks.bids_runs(list(bids.values()))
    return files.map(names).to_numpy(object), notes


def _labels(table: pd.DataFrame, name: str | None, made: np.ndarray) -> Any:
    if name is None:
        return ""
    labels = categories(column_of(table, name))
    refuse(table[name], made & (labels == ""), "this trial needs a value there.")
    return labels


def _among_options(
    table: pd.DataFrame, layout: Layout, choices: np.ndarray, shown: np.ndarray
) -> np.ndarray:
    """A choice is what one of the options' columns holds, or that column's name."""
    for name, cells in zip(layout.options, shown.T, strict=True):
        by_side = (choices == category(name)) & ~(shown == choices[:, None]).any(axis=1)
        refuse(table[name], by_side & (cells == ""), "this option was chosen.")
        choices = np.where(by_side, cells, choices)
    absent = (choices != "") & ~(shown == choices[:, None]).any(axis=1)
    cause = f"a choice must be what one of the columns {layout.options} holds, or its name."
    refuse(table[layout.choice], absent, cause)
    return choices


def _inferred_offers(made: pd.DataFrame) -> Column:
    """A session offers what was chosen in it, and as many options as anyone else chose among.

    "Anyone else" is whoever met some of the same options in that state. Options that a subject
    never tried are all alike to a model, so only their number matters.
    """
    contexts = made.groupby(["session", "state"], sort=False)
    tried = [(state, sorted(set(choices))) for (_, state), choices in contexts.choice]
    linked = DisjointSet(zip(made.state, made.choice, strict=True))
    for state, options in tried:
        for option in options:
            linked.merge((state, options[0]), (state, option))
    counts = pd.Series([len(options) for _, options in tried])
    families = pd.Series([linked[state, options[0]] for state, options in tried])
    untried = counts.groupby(families, sort=False).transform("max").clip(lower=2) - counts
    offers = [(*options, *range(n)) for (_, options), n in zip(tried, untried, strict=True)]
    return contexts.ngroup().map(dict(enumerate(offers)))


def _signed_terms(reward: str) -> list[tuple[str, str]]:
    parts = [part.strip() for part in re.split(r"([+-])", f"+{reward}")[1:]]
    return list(zip(parts[::2], parts[1::2], strict=True))


def _rewards(table: pd.DataFrame, layout: Layout, made: np.ndarray, codes: set[str]) -> np.ndarray:
    """``gain+loss`` is a sum, unless a column has that name. In a sum, an empty cell is zero."""
    terms, amounts = _signed_terms(layout.reward), []
    if layout.reward in table or not any(name in table for _, name in terms):
        terms = [("+", layout.reward)]
    for sign, name in terms:
        paid = column_of(table, name).where(made, "")
        values = _measurements(paid, layout.decimal, codes, margin=1)
        amounts.append(values if sign == "+" else -values)
        checks.sign_of_losses(terms, name, amounts[-1])
    cause = (
        f"a choice needs a reward. If the trial was missed, pass the code in {layout.choice!r} to "
        "--missing. If the row is not a trial, select those that are with --where COLUMN=VALUE."
    )
    refuse(paid, made & np.isnan(amounts).all(axis=0), cause)
    rewards = np.where(made, np.nansum(amounts, axis=0), np.nan)
    if np.ptp(rewards[made]) == 0:
        cause = f"every reward is {rewards[made][0]:g}, so nothing can be learnt."
        raise InputError(f"Column {layout.reward!r}: {cause}")
    return rewards


def _measurements(column: Column, decimal: str | None, codes: set[str], margin: float) -> Any:
    """A code for missing gives NaN, if it is a word or lies ``margin`` ranges beyond the rest."""
    coded = np.isin(categories(column), list(codes - {"0"}))
    values = numbers(column.mask(coded & ~column.str.contains(r"\d"), ""), decimal)
    real = values[~coded & ~np.isnan(values)]
    if len(set(real)) < 2:
        return values
    slack = margin * np.ptp(real)
    beyond = (values < real.min() - slack) | (values > real.max() + slack)
    return np.where(coded & beyond, np.nan, values)


def _extra(column: Column, decimal: str | None, codes: set[str], notes: list[str]) -> Any:
    """Numbers stay as they are, and words are numbered in alphabetical order."""
    labels = pd.Series(categories(column))
    words = sorted(set(labels) - codes - {""})
    if not words:
        raise InputError(f"Column {column.name!r} is empty on every trial.")
    if set(words) <= {"true", "false"} or not all(re.match(r"[^\W\d]", word) for word in words):
        return _measurements(column, decimal, codes, margin=1)
    coding = first_few(f"{word} as {number}" for number, word in enumerate(words))
    notes.append(f"Models see the column {column.name!r} as numbers: {coding}.")
    return labels.map({word: float(number) for number, word in enumerate(words)}).to_numpy()


def _ratings(table: pd.DataFrame, layout: Layout, codes: set[str], unused: pd.DataFrame) -> Any:
    if layout.rating is None:
        return np.nan
    column = column_of(table, layout.rating)
    if layout.rating_where is None:
        checks.one_question(unused[categories(column) != ""], layout.rating)
    column = column.where(_matching(table, _listed(layout.rating_where)), "")
    ratings = _measurements(column, layout.decimal, codes, margin=0)
    if np.isnan(ratings).all():
        raise InputError(f"Column {layout.rating!r} holds no ratings.")
    return ratings


def _without_repeats(rows: pd.DataFrame, layout: Layout) -> Column:
    """Some programs copy one rating onto neighbouring rows. Real ratings also change singly."""
    ratings = rows.groupby("subject", sort=False).rating
    opens = rows.rating.notna() & (rows.rating != ratings.shift(1))
    closes = rows.rating.notna() & (rows.rating != ratings.shift(-1))
    if layout.rating_repeats is None and opens.sum() >= 5 and closes[opens].mean() <= 0.1:
        raise InputError(
            f"Column {layout.rating!r} seems to repeat {opens.sum()} ratings over "
            f"{rows.rating.count()} rows. Say on which row of each run it was given, with "
            "--rating-repeats first or --rating-repeats last; or pass --rating-repeats keep."
        )
    given = {"first": opens, "last": closes}.get(layout.rating_repeats or "keep")
    return rows.rating if given is None else rows.rating.where(given)


def _in_order(rows: pd.DataFrame, table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """``session`` becomes a number that grows at each restart, and with each subject.

    A row with no choice may lack a subject, session or trial, and then goes with the row above.
    """
    above = rows.subject.replace("", None).groupby(rows.file).ffill()
    rows = rows.assign(subject=above, session=rows.session.replace("", None))
    rows["session"] = rows.groupby("subject").session.ffill().fillna("")
    if layout.trial is not None:
        rows = _by_trial(rows, table[layout.trial], layout.decimal)
    rows = rows[rows.subject.notna()]
    rows = rows.iloc[np.argsort(pd.factorize(rows.subject)[0], kind="stable")]
    runs = rows[["subject", "session"]]
    return rows.assign(session=runs.ne(runs.shift()).any(axis=1).cumsum())


def _by_trial(rows: pd.DataFrame, column: Column, decimal: str | None) -> pd.DataFrame:
    """BIDS runs keep their order. Sessions go by number, or else as they first appear."""
    trials, made = pd.Series(numbers(column, decimal)), rows.choice != ""
    refuse(column, made & trials.isna(), "every choice needs a trial number.")
    sessions = pd.to_numeric(rows.session.replace("", "-inf"), errors="coerce")
    if all(map(bids_entities, rows.file.unique())):
        sessions = rows.groupby(["file", "session"], sort=False).ngroup()
    elif sessions.isna().any():
        sessions = rows.groupby(["subject", "session"], sort=False).ngroup()
    keys = pd.DataFrame({"subject": rows.subject, "session": sessions, "trial": trials})
    if (twice := keys.assign(made=made).duplicated() & made).any():
        counts = trials[made].groupby([rows.subject, sessions, rows.state]).diff()
        if not (counts <= 0).any():  # it counts within each state, and the rows are in order
            return rows
        cause = "it occurs twice in one session. If the rows are in order, leave out --trial."
        refuse(column, twice, cause)
    places = trials.groupby([rows.subject, sessions]).ffill().fillna(-np.inf)
    return rows.iloc[np.lexsort((places, sessions, pd.factorize(rows.subject)[0]))]


def _summary(rows: pd.DataFrame, layout: Layout, notes: list[str]) -> dict[str, str]:
    made = rows[rows.choice != ""]
    free = made[made.offered.map(len) > 1]
    counts, states = free.groupby("subject", sort=False).size(), made.state.unique()
    groups, chosen = made.groupby("group").subject.nunique(), made.groupby("choice").size()
    roles = (*ROLES, "options", "extra", "rating_where", "where")
    named = {role: ", ".join(_listed(getattr(layout, role))) for role in roles}
    forced = len(made) - len(free)
    facts = {
        "file": first_few(rows.file.unique()),
        "columns": "; ".join(f"{role}: {names}" for role, names in named.items() if names),
        "subjects": f"{len(counts)} ({first_few(counts.index)})",
        "groups": first_few(f"{group} ({size})" for group, size in groups.items() if group),
        "choices scored": f"{len(free)}, from {counts.min()} to {counts.max()} a subject",
        "forced trials": f"{forced} (they teach, but are not scored)" if forced else "",
        "trials missed": f"{len(rows) - len(made)} (rows with no choice)",
        "options": first_few(f"{option} ({count} times)" for option, count in chosen.items()),
        "on offer at a time": " or ".join(map(str, sorted(made.offered.map(len).unique()))),
        "states": f"{len(states)} ({first_few(states)})" if len(states) > 1 else "1",
        "sessions": f"{made.session.nunique()} in all",
        "rewards": f"{made.reward.min():g} to {made.reward.max():g}",
        "ratings": str(rows.rating.count()),
        "please check": " ".join(notes),
    }
    return {fact: text for fact, text in facts.items() if text}
