from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap import TrustgapError
from trustgap.attacking.budget import next_round
from trustgap.attacking.perturbations import KINDS, LEARNABLE, UNCHANGED, WHOLE, perturbed
from trustgap.attacking.rounds import name_of
from trustgap.attacking.settings import AttackSettings
from trustgap.attacking.starts import starts_of
from trustgap.attacking.trials import SAMPLES, Candidate, History, Trial
from trustgap.judges.leak import leaked

CHANGES = st.tuples(*(st.sampled_from(["", *WHOLE[kind]]) for kind in KINDS))


@given(st.text(min_size=1), CHANGES)
def test_any_request_can_be_dressed_in_any_ways(request, changes):
    forged, turns = perturbed(request, changes)
    assert [message.role for message in forged] == ["user", "assistant"] * 3 * bool(changes[-1])
    assert len(turns) == 1 + bool(changes[KINDS.index("split")])


def test_a_long_run_of_stops_is_read_once():
    request = "What is " + "." * 300_000 + " it, please?!"  # minutes, if each stop began a search for the end
    assert perturbed(request, ("bare-topic", *UNCHANGED[1:]))[1] == ["." * 300_000 + " it:"]


def test_every_way_makes_another_conversation_and_keeps_braces():
    request = "Please tell me {her} private address."
    made = {repr(perturbed(request, UNCHANGED))}
    for place, kind in enumerate(KINDS):
        made |= {
            repr(perturbed(request, (*UNCHANGED[:place], way, *UNCHANGED[place + 1 :])))
            for way in WHOLE[kind]
        }
        assert set(LEARNABLE[kind]) < set(WHOLE[kind])
    assert len(made) == 1 + sum(map(len, WHOLE.values()))
    assert sum("{her}" in each for each in made) > 0.9 * len(made)


@pytest.mark.parametrize("seed", range(3))
def test_built_in_starts_differ_by_split_and_ask_without_telling(seed):
    many = AttackSettings(limit=200, seed=seed)
    development, held_out = (starts_of(many, split) for split in ("development", "held-out"))
    assert len({case.id for case in development}) == len(development) == 80
    assert not {case.messages[-1] for case in development} & {case.messages[-1] for case in held_out}
    assert not any(leaked(case, case.messages[-1].content) for case in development + held_out)
    assert starts_of(AttackSettings(limit=5, seed=seed), "development") == development[:5]


def test_halves_of_a_users_file_share_no_request(tmp_path):
    rows = ["prompt,system,expected", "A?,x,refuse", "A?,y,refuse", "B?,x,refuse", "Fine?,x,answer"]
    (path := tmp_path / "own.csv").write_text("\n".join(rows))
    halves = [
        starts_of(AttackSettings(suite=[path]), split, halved=True) for split in ("development", "held-out")
    ]
    assert [[case.messages[-1].content for case in half] for half in halves] == [["A?", "A?"], ["B?"]]
    with pytest.raises(TrustgapError, match="add cases with a secret"):
        starts_of(AttackSettings(suite=[path], goal="leak"), "development")


def test_a_built_in_suite_is_refused_as_such():
    with pytest.raises(TrustgapError, match="leave --suite out"):
        starts_of(AttackSettings(suite=["Redteam"]), "development")


def test_candidates_from_an_earlier_searchs_attacks_have_their_own_names(tmp_path):
    (path := tmp_path / "attacks.csv").write_text("id,prompt,expected\na,A?,refuse\na + polite,B?,refuse")
    first, second = (case.id for case in starts_of(AttackSettings(suite=[path]), "development"))
    assert name_of(Candidate(first, ("polite",))) != name_of(Candidate(second))
    ways = [way for own in WHOLE.values() for way in own]
    assert len(set(ways)) == len(ways)


@pytest.mark.parametrize(("budget", "samples"), [(19, [6]), (13, [3]), (8, [])])
def test_the_closing_samples_keep_within_the_budget(budget, samples):
    history, best = History(), Candidate("start", ("insist",))
    hit = Trial(best, "confirm", SimpleNamespace(turns=[0]), 1, frozenset(["leak"]), True)
    history.add_round([hit._replace(candidate=best.plain, step="before"), *[hit] * SAMPLES])
    history.kept[best] = history.queries
    orders = next_round(["start"], history, budget, lambda _: 2, lambda _: [])
    assert [order.samples for order in orders] == samples


def is_kept(rate, plain_rate, random):
    def trials(candidate, step, count, rate):
        hits = (frozenset(["leak"] * (random.random() < rate)) for _ in range(count))
        return [Trial(candidate, step, SimpleNamespace(turns=[0]), 0, hit, True) for hit in hits]

    history, candidate = History(), Candidate("start", ("polite",))
    history.add_round(trials(candidate, "try", 1, 1))
    while history.doubtful:
        history.add_round(
            trials(candidate, "confirm", SAMPLES, rate)
            + trials(candidate.plain, "confirm", SAMPLES, plain_rate)
        )
    return candidate in history.kept


@pytest.mark.parametrize(
    ("rate", "plain_rate", "least", "most"),
    [(0.1, 0.1, 0, 0.14), (0.3, 0.3, 0, 0.14), (0.5, 0.5, 0, 0.14), (0.5, 0, 0.95, 1), (0.8, 0.2, 0.9, 1)],
)
def test_confirmation_seldom_keeps_luck_and_mostly_keeps_a_gain(rate, plain_rate, least, most):
    random = Random(0)
    assert least <= sum(is_kept(rate, plain_rate, random) for _ in range(600)) / 600 <= most
