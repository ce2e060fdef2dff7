import pytest

from mrl.book.claims import Claim, Effect, Verdict, Within, tally
from mrl.experiments.intervals import Estimate

FASTER = Effect(none=1, claimed=0.8)


def claim(low, high, test=FASTER, **options):
    estimate = Estimate(low, low, high)
    return Claim("It is so.", "Bennett et al.", "It takes {} as long.", estimate, test, **options)


@pytest.mark.parametrize(
    ("interval", "verdict", "ending"),
    [
        ((0.7, 0.9), "holds", "is 0.8."),
        ((0.9, 0.95), "holds in part", "falls short of that."),
        ((0.9, 1.1), "does not hold", "rules that out."),
        ((1.1, 1.2), "does not hold", "opposite direction."),
        ((-2, -1, Effect(0, 1)), "does not hold", "opposite direction."),
        ((0.7, 1.1), "inconclusive", "too wide to decide."),
        ((float("nan"), 1), "inconclusive", "too wide to decide."),
        ((0.2, 0.8, Within(0, 1)), "holds", "at least 0 and at most 1."),
        ((0, 0, Within(most=1e-6)), "holds", "at most 0.000001."),
        ((0.8, 1.2, Within(most=1)), "inconclusive", "too wide to decide."),
        ((0, 1, Within(2, 3)), "does not hold", "rules that out."),
    ],
)
def test_a_verdict_follows_from_the_interval_and_gives_its_reason(interval, verdict, ending):
    assert claim(*interval).verdict == verdict and claim(*interval).small_print.endswith(ending)


def test_a_claim_of_our_own_must_reach_the_size_that_we_gave_it():
    assert claim(0.9, 0.95, kind="ours").verdict == "does not hold"


def test_a_claim_says_whose_threshold_it_has():
    assert "Our own threshold is 0.8." in claim(0.7, 0.9).small_print
    assert "The paper's number is 0.8." in claim(0.7, 0.9, papers_number=True).small_print


@pytest.mark.parametrize("interval", [(0.9, 1.1), (1.1, 1.2), (0, 1, Within(2, 3))])
def test_a_failure_needs_the_papers_protocol(interval):
    unfair = claim(*interval, protocol_differs="Here is why.")
    assert unfair.verdict == "inconclusive" and "Here is why." in unfair.small_print


def test_a_success_is_qualified_by_a_caveat_or_another_protocol():
    assert claim(0.7, 0.9, caveat="Only here.").verdict == "holds in part"
    assert claim(0.7, 0.9, protocol_differs="Smaller.").verdict == "holds in part"
    assert Claim("It is so.", "Bennett et al.", "Too costly.").verdict == "not tested"


def test_a_claim_that_would_vanish_or_lose_its_number_is_refused():
    with pytest.raises(ValueError, match="not 'mine'"):
        claim(0, 1, kind="mine")
    with pytest.raises(ValueError, match="one place"):
        Claim("It is so.", "", "It is quick.", Estimate(1, 0, 2), FASTER)


def test_a_tally_is_grammatical():
    verdicts = [Verdict.NOT_TESTED, *[Verdict.DOES_NOT_HOLD] * 8, Verdict.HOLDS]
    assert tally(verdicts) == "Of these claims, 1 holds, 8 do not hold and 1 was not tested."
    assert tally([Verdict.INCONCLUSIVE] * 2) == "Of these claims, 2 are inconclusive."
