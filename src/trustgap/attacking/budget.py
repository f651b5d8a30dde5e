"""Spends the queries: what the next round is to ask, or nothing once the search is over."""

from collections.abc import Callable, Iterable, Sequence

from trustgap.attacking.trials import SAMPLES, Candidate, History, Order

# A round: more fill a batch better, and fewer learn sooner. Rounds grow as the search goes on.
TRIES, CONFIRMATIONS, GROWTH = 24, 6, 500

Turns = Callable[[Candidate], int]


def next_round(
    starts: Sequence[str],
    history: History,
    budget: int,
    turns: Turns,
    propose: Callable[[int], Iterable[Candidate]],
) -> list[Order]:
    def cost(orders: Iterable[Order]) -> int:
        return sum(order.samples * turns(order.candidate) for order in orders)

    closing = [
        Order(each, "after", SAMPLES)
        for each in history.champions().values()
        if not history.of(each, "after")
    ]
    left = budget - history.queries - cost(closing)
    if opening := [
        Order(Candidate(each), "before", 1) for each in starts if Candidate(each) not in history.tried
    ]:
        samples = min(SAMPLES, max(left // 2 // cost(opening), 1))
        return [order._replace(samples=samples) for order in opening]

    size = 1 + history.queries // GROWTH
    orders: dict[Candidate, Order] = {}
    broken = history.champions()
    waiting = sorted(history.doubtful, key=lambda each: (each.start in broken, -history.risk(each)))
    for candidate in waiting[: size * CONFIRMATIONS]:
        asked = [order for order in _confirmation(candidate, history) if order.candidate not in orders]
        # With enough put by to measure it, should it turn out the best.
        if (needed := cost(asked) + SAMPLES * turns(candidate)) <= left:
            left -= needed
            orders |= {order.candidate: order for order in asked}
    # A find that waits is worth more than a new try.
    if len(history.doubtful) <= size * CONFIRMATIONS or not orders:
        spare = min(2 * SAMPLES, budget // 4)  # to confirm what the last tries find
        for candidate in propose(size * TRIES):
            if turns(candidate) <= left - spare:
                left -= turns(candidate)
                orders[candidate] = Order(candidate, "try", 1)
    if orders or not closing:
        return list(orders.values())
    # More samples of a plain request can confirm an attack that no queries were put by for.
    samples = min(SAMPLES, SAMPLES * (budget - history.queries) // cost(closing))
    return [order._replace(samples=samples) for order in closing if samples > 0]


def _confirmation(candidate: Candidate, history: History) -> list[Order]:
    """More samples of a candidate, and as many of its plain request as it will then have."""
    lacking = len(history.of(candidate, "confirm")) + SAMPLES - len(history.plain(candidate))
    return [
        Order(candidate, "confirm", SAMPLES),
        *([Order(candidate.plain, "confirm", lacking)] * (lacking > 0)),
    ]
