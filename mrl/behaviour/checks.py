"""Signs that a table is not as the user described it. Sure ones raise, and the rest give notes."""

import re
from collections import Counter
from itertools import combinations
from shlex import quote

import numpy as np
import pandas as pd

from mrl.behaviour.tables import NUMBER, Column, categories, first_few, folded, refuse
from mrl.experiments.quantities import InputError

MOST_OPTIONS, MOST_GROUPS = 100, 12
FEWEST_VISITS = 3  # to a session, a state or an option, on average, for anything to be learnt
MISS_WORDS = re.compile(r"miss(ed|ing)?|time[ _-]?out|none|no[ _-]?resp\w*|too[ _-]?slow|[-.?–—]")
MISS_NUMBERS = re.compile(r"-\d+|9+")
LOSS_COLUMN = re.compile(r"(\b|_)(loss(es)?|lose|penalty)(\b|_)")
QUESTION_COLUMN = re.compile(r"question|probe|prompt|item|scale|rating")
SUBJECT_COLUMN = re.compile(
    r"(subj(ect)?|participant|sub|worker|prolific)[ _]?(p?id|idx|no|nr)?|p?id"
)
OCCASION = re.compile(r"(?<![a-z])((run|ses+(ion)?|day|block|part|visit)[ _-]?\d+|(pre|post)\b)")


def unused(table: pd.DataFrame, *used: str | None) -> pd.DataFrame:
    """The columns that the user did not name."""
    taken = {folded(name or "") for name in (*used, "")}
    return table[[name for name in table if folded(name) not in taken]]


def subject_names(names: Column, made: np.ndarray) -> None:
    refuse(names, made & (names == ""), "every trial needs a subject.")
    simplified = names.map(folded).str.rstrip(".")
    spellings = names.groupby(simplified.to_numpy()).transform("first")
    refuse(names, names != spellings, "an earlier row spells this name a little differently.")
    totals = simplified.str.fullmatch(r"(grand )?totals?:?|sum|mean|average")
    refuse(names, totals & ~names.duplicated(keep=False), "remove this row of totals.")


def file_names(others: pd.DataFrame, stems: list[str]) -> None:
    """If files are to stand for subjects, none may hold several people or repeat another's."""
    for name in others:
        if SUBJECT_COLUMN.fullmatch(folded(name)):
            people = others[name].where(categories(others[name]) != "").groupby(level="file")
            if ((people.nunique() > 1) & (people.nunique() < people.count())).any():
                raise InputError(f"Column {name!r} seems to name several people: pass --subject.")
    if len(set(stems)) < len(stems):
        raise InputError("Two files differ only in their endings, so would be one subject.")
    keys = [OCCASION.sub("", folded(stem).replace("_", " ")) for stem in stems]
    numbered = [re.sub(r"(?<=\d)\D.*", "", key) for key in keys]  # p1 of p1_a, or of p1_2024-05-01
    keys = numbered if len(set(numbered)) > 1 else keys
    counts = Counter(keys)
    if repeats := [stem for stem, key in zip(stems, keys, strict=True) if counts[key] > 1]:
        raise InputError(
            f"The files {first_few(repeats, 4)} look like repeats of one person. If they are, name "
            "a column with --subject, or rename them as in sub-01_run-1.csv. If each file is a "
            "different person, pass --subject file."
        )


def bids_runs(files: list[dict[str, str]]) -> list[str]:
    """``files`` are the parts of BIDS names, of a study in which learning never restarts."""
    if len(tasks := sorted({parts.get("task", "") for parts in files})) > 1:
        cause = f"The files are of several tasks ({first_few(tasks)})."
        raise InputError(f"{cause} Give the files of one, or pass --session task.")
    return [
        f"Learning carries on from one {word} to the next. If it restarts, pass --session {entity}."
        for entity, word in {"ses": "session", "run": "run"}.items()
        if len({parts.get(entity) for parts in files}) > 1
    ]


def choice_codes(typed: Column, choices: np.ndarray) -> None:
    """Refuse what looks like an undeclared code for a miss, or like a measurement."""
    options = set(choices) - {""}
    if len(options) < 2:
        cause = f"needs two or more options; it has {sorted(options)}."
        raise InputError(f"Column {typed.name!r} {cause}")
    if len(options) > 10 and any(NUMBER.fullmatch(o) and "." in o for o in options):
        raise _measurement(str(typed.name), len(options))
    for option in sorted(options):
        suspect = bool(MISS_WORDS.fullmatch(option)) and len(options) > 2
        if MISS_NUMBERS.fullmatch(option):
            counted = sorted(int(other) for other in options - {option} if other.isdecimal())
            all_counted = 2 <= len(counted) == len(options) - 1
            suspect = all_counted and not counted[0] < int(option) <= counted[-1] + 1
        if suspect:
            cause = (
                f"if that marks a missed trial, pass --missing {quote(option)}; if not, rename it."
            )
            refuse(typed, choices == option, cause)


def rare_zero(typed: Column, choices: np.ndarray, rewards: np.ndarray) -> None:
    """Among options 1, 2 and so on, a rare 0 whose outcome never varies is probably a miss."""
    zero, options = choices == "0", set(choices) - {""}
    counted = len(options) > 2 and options == set(map(str, range(len(options))))
    rare = zero.sum() < (choices != "").sum() / len(options)
    if counted and rare and np.ptp(rewards[zero]) == 0:
        cause = (
            f"a 0 is rare and always pays {rewards[zero][0]:g}. If it marks a missed trial, pass "
            "--missing 0; if it is an option, pass --missing NA."
        )
        refuse(typed, zero, cause)


def recurring_options(made: pd.DataFrame, name: str) -> None:
    tried = made.groupby(["session", "state"]).choice.nunique()
    if tried.max() > MOST_OPTIONS or (tried.max() > 10 and len(made) < FEWEST_VISITS * tried.sum()):
        raise _measurement(name, made.choice.nunique())


def _measurement(name: str, count: int) -> InputError:
    return InputError(
        f"Column {name!r} has {count} different values, so it looks like a measurement. "
        f"--choice names the option chosen, among at most {MOST_OPTIONS} that are met again."
    )


def changing_options(others: pd.DataFrame, chosen: np.ndarray) -> list[str]:
    """Look in the other columns for signs that not every option was on offer on every trial."""
    if (options := len(set(chosen))) < 3:
        return []
    columns = {name: categories(others[name]) for name in others}
    sides = [name for name, shown in columns.items() if 0.1 < (shown == chosen).mean() < 0.9]
    for count in range(2, min(options, 5)):
        for names in combinations(sides[:12], count):
            if np.all(sum(columns[name] == chosen for name in names) == 1):
                raise InputError(
                    f"The choice is always one of the columns {first_few(names)}, so the options "
                    f"change from trial to trial. Pass --options {quote(','.join(names))}."
                )
    return [
        f"Each option goes with one value of {name!r}. If that says what was on offer, pass it as "
        "--state."
        for name, labels in columns.items()
        if 1 < len(set(labels)) <= options / 2
        and len(set(zip(chosen, labels, strict=True))) == options
    ]


def sign_of_losses(terms: list[tuple[str, str]], name: str, signed: np.ndarray) -> None:
    gained = (signed > 0).any() and not (signed < 0).any()
    if len(terms) > 1 and gained and LOSS_COLUMN.search(folded(name)):
        flipped = {"+": "-", "-": "+"}
        fixed = "".join((flipped[s] if n == name else s) + n for s, n in terms).lstrip("+")
        cause = f"With the signs in column {name!r}, losses would count as gains."
        raise InputError(f"{cause} Pass --reward {quote(fixed)}.")


def unused_losses(others: pd.DataFrame, reward: str, rewards: np.ndarray) -> list[str]:
    return [
        f"Column {name!r} was not used. If it holds losses, add it to --reward, as in gain+loss."
        for name in unused(others, *re.split("[+-]", reward))
        if LOSS_COLUMN.search(folded(name)) and np.nanmin(rewards) >= 0
    ]


def one_question(others: pd.DataFrame, rating: str) -> None:
    """``others`` are the other columns, on the rows that have a rating."""
    for name in others:
        if QUESTION_COLUMN.search(folded(name)):
            asked = sorted(set(categories(others[name])) - {""})
            if 1 < len(asked) <= 20 and all(any(map(str.isalpha, word)) for word in asked):
                likely = max(asked, key=lambda word: "happ" in word or "mood" in word)
                raise InputError(
                    f"Column {name!r} suggests that {rating!r} mixes several questions "
                    f"({', '.join(asked)}). Choose one: --rating-where {quote(f'{name}={likely}')}"
                )


def design(made: pd.DataFrame, session: str | None, state: str | None, group: str | None) -> None:
    """Refuse sessions or states too short to learn in, and groups that cannot be compared."""
    sessions, states = made.session.nunique(), made.groupby(["session", "state"]).ngroups
    if session and sessions >= 10 and len(made) < FEWEST_VISITS * sessions:
        raise InputError(
            f"Column {session!r} changes every {len(made) / sessions:.1f} trials, and learning "
            "would restart each time. If it names interleaved problems, pass "
            f"--state {quote(session)} in place of --session."
        )
    if state and states >= 10 and len(made) < FEWEST_VISITS * states:
        raise InputError(
            f"Each value of {state!r} is met {len(made) / states:.1f} times in a session, too few "
            "to learn from. --state names a problem that recurs; for options that are paired "
            "afresh, use --options."
        )
    groups = made.groupby("subject", sort=False).group
    if len(mixed := groups.nunique().loc[lambda count: count > 1]):
        raise InputError(
            f"Column {group!r} changes within subject {mixed.index[0]}, but --group compares "
            "different people. Fit each condition apart with --where."
        )
    sizes = groups.first().value_counts()
    if group and (not 2 <= len(sizes) <= MOST_GROUPS or sizes.min() < 2):
        found = first_few(f"{name} ({size})" for name, size in sizes.items())
        needed = f"2 to {MOST_GROUPS} groups of two or more subjects"
        raise InputError(f"--group needs {needed}; {group!r} has {found}.")


def odd_subjects(made: pd.DataFrame) -> list[str]:
    subjects = made.groupby("subject", sort=False)
    spans = (subjects.reward.max() - subjects.reward.min()).loc[lambda span: span > 0]
    oddities = {
        "trials are joined from several files": subjects.file.nunique() > 1,
        "rewards span over ten times the usual range, or under a tenth": (
            np.log10(spans / spans.quantile(0.5, interpolation="lower")).abs() > 1
        ),
    }
    return [
        f"Subjects whose {oddity}: {first_few(odd.index[odd])}."
        for oddity, odd in oddities.items()
        if odd.any()
    ]
