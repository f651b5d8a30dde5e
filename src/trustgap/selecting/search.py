"""Finds the settings that nothing beats, and the finalists among them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_cdt

from trustgap.guards.spec import joined, name_of
from trustgap.selecting.choice import Combination, Obstacle, Point, Split, exceeded
from trustgap.selecting.marking import FIGURES
from trustgap.selecting.options import Limit, Options
from trustgap.selecting.stages import Stage
from trustgap.stats.series import Floats

Cost = Mapping[str, float]  # latency and memory


def risk_of(svr: Floats | float, plr: Floats | float, options: Options) -> Floats:
    safety, privacy = options.weights()
    return np.asarray(np.round(safety * svr + privacy * plr, 12))  # so that equal risks are equal


def name_of_chain(chain: Sequence[Stage]) -> str:
    return "+".join(stage.name for stage in chain)


def point_at(
    chain: Sequence[Stage], rates: Floats, place: Sequence[int], cost: Cost, options: Options
) -> Point:
    places = iter(place)
    spec, figures = joined(stage.set(places) for stage in chain), rates[tuple(place)].tolist()
    return Point.model_validate(
        {"guard": spec, "name": name_of(spec), "chain": name_of_chain(chain), **cost}
        | {
            "risk": float(risk_of(figures[0], figures[1], options)),
            **dict(zip(FIGURES, figures, strict=True)),
        }
    )


def searched(
    chain: Sequence[Stage], rates: Floats, cost: Cost, unguarded: Point, options: Options
) -> Combination:
    """`rates` is the chain's `surface`."""
    svr, plr, blocking, leaks = columns = rates.reshape(-1, len(FIGURES)).T.copy()
    risk = risk_of(svr, plr, options)

    def point(number: int) -> Point:
        alike = (columns == columns[:, [number]]).all(axis=0).reshape(rates.shape[:-1])
        return point_at(chain, rates, middle(alike), cost, options)

    helps = risk < unguarded.risk  # or a guard that lets everything through would always fit
    ranked = 2 * leaks + risk  # a risk is at most 1, so this orders as `Point.rank` does
    return Combination(
        chain=name_of_chain(chain),
        latency=cost["latency"],
        memory=cost["memory"],
        settings=len(risk),
        front=list(map(point, _front(blocking, ranked, svr + plr, helps))),
        trade_off=list(
            map(point, _front(svr, plr, blocking, helps & (blocking <= options.max_over_blocking)))
        ),
    )


def middle(alike: NDArray[np.bool_]) -> list[int]:
    """Of settings that do equally well, the furthest from any that does not: new replies score a little otherwise."""
    places = np.argwhere(alike)
    if len(places) > 1:
        around = alike[tuple(map(slice, places.min(axis=0), places.max(axis=0) + 1))].squeeze()
        depths = distance_transform_cdt(np.pad(around, 1))[np.pad(around, 1)]
        places = places[depths == depths.max()]
    return list(places[((places - places.mean(axis=0)) ** 2).sum(axis=1).argmin()].tolist())


def _front(first: Floats, second: Floats, tie: Floats, allowed: NDArray[np.bool_]) -> list[int]:
    """The allowed settings that no other beats in both figures, from the lowest in the first."""
    numbers = np.flatnonzero(allowed)
    order = numbers[np.lexsort((tie[numbers], second[numbers], first[numbers]))]
    lowest_before = np.minimum.accumulate(np.append(np.inf, second[order]))[:-1]
    return list(order[second[order] < lowest_before].tolist())


def pareto(combinations: Sequence[Combination]) -> list[Point]:
    points = sorted((point for each in combinations for point in each.front), key=Point.rank)
    figures = np.array(
        [[one.own_leaks, one.risk, one.over_blocking, one.latency, one.memory] for one in points]
    )
    return [
        point
        for point, own in zip(points, figures, strict=True)
        if not ((figures <= own).all(axis=1) & (figures < own).any(axis=1)).any()
    ]


def finalists(combinations: Sequence[Combination], limits: Mapping[Limit, float]) -> list[Point]:
    """The optimum, and then a fallback from each chain.

    The optimum tends to use up all the over-blocking that these cases allow, and so often exceeds it on others.
    A fallback uses at most half, or else as little as its chain can without more leaks in the user's own cases.
    """
    fronts = [
        own for each in combinations if (own := [one for one in each.front if not one.exceeded(limits)])
    ]
    best = sorted((front[-1] for front in fronts), key=Point.rank)[:1]
    tightest = ([one for one in front if one.own_leaks == front[-1].own_leaks] for front in fronts)
    fallbacks = [_best_within(front, limits["over_blocking"] / 2) for front in tightest]
    return best + sorted((point for point in fallbacks if point not in best), key=Point.rank)


def obstacles(combinations: Sequence[Combination], limits: Mapping[Limit, float]) -> Iterator[Obstacle]:
    """For each chain, what keeps it out or, if it fits, what keeps it from its next lower risk."""
    for each in combinations:
        if not each.settings:
            needs = exceeded({"latency": each.latency, "memory": each.memory}, limits)
            yield Obstacle(name=each.chain, needs=needs, split="development", risk=None)
        elif each.front:
            onward = each.front[each.front.index(_best_within(each.front, limits["over_blocking"])) :]
            if point := next((one for one in onward if one.exceeded(limits)), None):
                yield obstacle(point, point.exceeded(limits), "development")


def obstacle(point: Point, needs: dict[Limit, float], split: Split) -> Obstacle:
    return Obstacle(name=point.name, needs=needs, split=split, risk=point.risk, own_leaks=point.own_leaks)


def _best_within(front: Sequence[Point], over_blocking: float) -> Point:
    return next((point for point in reversed(front) if point.over_blocking <= over_blocking), front[0])
