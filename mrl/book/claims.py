"""A claim, its evidence, and the verdict that follows from them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, StrEnum
from typing import Literal, NamedTuple, get_args

import numpy as np

from mrl.experiments.intervals import Estimate

Origin = Literal["paper", "stricter", "ours"]


class Verdict(StrEnum):
    HOLDS = "holds"
    HOLDS_IN_PART = "holds in part"
    DOES_NOT_HOLD = "does not hold"
    INCONCLUSIVE = "inconclusive"
    NOT_TESTED = "not tested"


PREDICATES = {  # of one claim, and of several
    Verdict.HOLDS: ("holds", "hold"),
    Verdict.HOLDS_IN_PART: ("holds in part", "hold in part"),
    Verdict.DOES_NOT_HOLD: ("does not hold", "do not hold"),
    Verdict.INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    Verdict.NOT_TESTED: ("was not tested", "were not tested"),
}


def tally(verdicts: Iterable[Verdict]) -> str:
    """Count verdicts, in a sentence.

    >>> tally([Verdict.DOES_NOT_HOLD, Verdict.HOLDS, Verdict.DOES_NOT_HOLD])
    'Of these claims, 1 holds and 2 do not hold.'
    """
    counts = Counter(verdicts)
    *others, last = (f"{counts[v]} {PREDICATES[v][counts[v] > 1]}" for v in Verdict if counts[v])
    return f"Of these claims, {', '.join(others)}{' and ' if others else ''}{last}."


class Outcome(Enum):
    """Where an interval lies, and what a reader is told of it."""

    MET = ""
    SMALLER = "There is an effect, but it falls short of that."
    REVERSED = "The effect is in the opposite direction."
    MISSED = "The interval rules that out."
    UNCLEAR = "The interval is too wide to decide."


def _written(threshold: float) -> str:
    digits = np.format_float_positional(threshold, 3, fractional=False, trim="-")
    return digits.replace("-", "\N{MINUS SIGN}")


class Effect(NamedTuple):
    """The measure's value if there is no effect, and if the effect is as large as claimed."""

    none: float
    claimed: float

    def judge(self, low: float, high: float) -> Outcome:
        least, most = sorted((end - self.none) / (self.claimed - self.none) for end in (low, high))
        if most >= 1:
            return Outcome.MET if least > 0 else Outcome.UNCLEAR
        if least > 0:
            return Outcome.SMALLER
        return Outcome.REVERSED if most < 0 else Outcome.MISSED

    def __str__(self) -> str:
        return _written(self.claimed)


class Within(NamedTuple):
    """The range in which the measure lies if the claim is true."""

    least: float = -float("inf")
    most: float = float("inf")

    def judge(self, low: float, high: float) -> Outcome:
        if self.least <= low and high <= self.most:
            return Outcome.MET
        return Outcome.MISSED if high < self.least or low > self.most else Outcome.UNCLEAR

    def __str__(self) -> str:
        ends = {"at least": self.least, "at most": self.most}
        limits = [f"{word} {_written(end)}" for word, end in ends.items() if np.isfinite(end)]
        return " and ".join(limits)


@dataclass(frozen=True)
class Claim:
    """A statement and its evidence. Without an estimate and a test it is "not tested".

    Attributes:
        finding: What was measured, as a sentence with ``{}`` where the estimate goes.
        kind: ``"paper"`` is what a paper says, tested as its authors tested it; ``"stricter"`` is
            a test of its idea that they did not claim to pass; ``"ours"`` is a finding of this
            book, which does not hold if the effect is smaller than we claimed.
        papers_number: Whether the test's threshold comes from the paper. Otherwise it is ours.
        caveat: A sentence that qualifies a claim that is met.
        protocol_differs: A sentence on how our test departs from the paper's. A failure is then
            inconclusive, and a success holds in part.

    >>> ratio = Estimate(1.2, 1.1, 1.3)
    >>> evidence = ("It is faster.", "Section 4", "It takes {} times as long.", ratio)
    >>> print(Claim(*evidence, Effect(none=1, claimed=0.9)).verdict)
    does not hold
    """

    statement: str
    source: str
    finding: str
    estimate: Estimate | None = None
    test: Effect | Within | None = None
    _: KW_ONLY
    kind: Origin = "paper"
    papers_number: bool = False
    caveat: str = ""
    protocol_differs: str = ""

    def __post_init__(self) -> None:
        if self.kind not in get_args(Origin):
            raise ValueError(f"A claim's kind is one of {get_args(Origin)}, not {self.kind!r}.")
        if self.estimate is not None and self.finding.count("{}") != 1:
            raise ValueError(f"Mark the estimate's one place with {{}} in {self.finding!r}.")

    @property
    def outcome(self) -> Outcome | None:
        if self.estimate is None or self.test is None:
            return None
        low, high = float(self.estimate.low), float(self.estimate.high)
        return self.test.judge(low, high) if low <= high else Outcome.UNCLEAR  # NaN is unclear

    @property
    def verdict(self) -> Verdict:
        match self.outcome:
            case None:
                return Verdict.NOT_TESTED
            case Outcome.MET if not (self.caveat or self.protocol_differs):
                return Verdict.HOLDS
            case Outcome.MET:
                return Verdict.HOLDS_IN_PART
            case Outcome.SMALLER if self.kind != "ours":
                return Verdict.HOLDS_IN_PART
            case Outcome.UNCLEAR:
                return Verdict.INCONCLUSIVE
        return Verdict.INCONCLUSIVE if self.protocol_differs else Verdict.DOES_NOT_HOLD

    @property
    def small_print(self) -> str:
        """The source, whose threshold it is, and why the verdict is not a plain yes."""
        if self.outcome is None:
            return f"{self.source}."
        whose = "The paper's number is" if self.papers_number else "Our own threshold is"
        threshold = f"{whose} {self.test}."
        caveat = self.caveat if self.outcome in (Outcome.MET, Outcome.SMALLER) else ""
        sentences = (f"{self.source}.", threshold, self.outcome.value, caveat)
        return " ".join(filter(None, (*sentences, self.protocol_differs)))
