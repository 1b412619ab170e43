"""The λs of one path: traced from end to end, searched for one by one, or listed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

from analysis.path_signs import BEATEN, best_at_an_end, stuck_near
from analysis.store.files import Json
from study.config.schema import Separation
from study.planning.searches import Steps, proposed_point, tpe_study, val_loss
from trainables.job import Job
from trainables.quantities import rounded
from trainables.solvers.base import WARM_SHARE, Route, Setting
from trainables.solvers.descent import Descent
from trainables.solvers.starts import Random
from trainables.specs import PathSpec

_SPAN = (0.0, 1.0, 0.4, 0.6)
"""Where the first of `lambda_trials` lie in the range, on a log scale. Fewer use a prefix."""
_RANGE = (1e-6, 1e-1)
_STEP, _MOST_STEPS = 3, 4
"""A traced path may go past that range by this factor, this many times."""
_RESTARTS = 2
"""The new random starts that a stuck path gets, at each of two λs at most."""

Tried = list[tuple[float, Json]]
"""Each λ that was solved, with its result."""
Solved = dict[Route, Json]
"""The result of each route of a traced path."""


def runs_a_path(block: Separation) -> int:
    """The most that a path may take in its range. A traced one may solve each point again."""
    if block.lambdas:
        return len(block.lambdas)
    return block.lambda_trials or 2 * block.lambda_path.points + block.lambda_path.guided


def _finished(solved: Solved, measure: str) -> list[tuple[float, float]]:
    return [(route[-1], each[measure]) for route, each in solved.items() if each["status"] == "ok"]


def _objective(result: Json, lam: float) -> float:
    """What this network would score on the objective with this λ."""
    ok = result["status"] == "ok"
    return float(result["train_loss"] + lam * result["cost"]) if ok else math.inf


def _better_routes(solved: Solved) -> list[Route]:
    """Routes to each λ whose best network a neighbour's beats, on that λ's own objective.

    One goes through that neighbour. Beside the λ that validates best, another starts from scratch.
    """
    ranked = sorted(solved, key=lambda route: (route[-1], -_objective(solved[route], route[-1])))
    best = list({route[-1]: route for route in ranked}.values())
    chosen = min(range(len(best)), key=lambda place: val_loss(solved[best[place]]))
    routes: list[Route] = []
    for place, route in enumerate(best):
        # A neighbour from the same start is the same network, trained for longer.
        near = [other for other in best[max(0, place - 1) : place + 2] if other[0] != route[0]]
        lam = route[-1]
        rival = min([route, *near], key=lambda other: _objective(solved[other], lam))
        if _objective(solved[rival], lam) < BEATEN * _objective(solved[route], lam):
            routes += [(*rival, lam), (lam,)] if abs(place - chosen) <= 1 else [(*rival, lam)]
    return [route for route in routes if route not in solved]


def first_lambdas(block: Separation) -> list[float]:
    """The λs that are fixed before any result is in, in rising order."""
    if block.lambdas:
        return block.lambdas
    low, high = block.lambda_range or _RANGE
    trials, points = block.lambda_trials, block.lambda_path.points
    places: Sequence[float]
    if trials is None:
        places = [number / (points - 1) for number in range(points)]
    else:
        places = _SPAN[2:3] if trials == 1 else _SPAN[: max(2, trials - 1)]
    return sorted({rounded(low * (high / low) ** place) for place in places})


@dataclass(frozen=True)
class Path:
    """The runs of one learner on one sample."""

    block: Separation
    setting: Setting
    template: Job
    """What they all share; its λ is a placeholder."""

    @property
    def spec(self) -> PathSpec:
        assert isinstance(self.template.spec, PathSpec)
        return self.template.spec

    @property
    def _is_traced(self) -> bool:
        return not (self.block.lambdas or self.block.lambda_trials)

    @property
    def most_steps(self) -> int:
        """How many λs it may add past the ends of its range."""
        return _MOST_STEPS if self._is_traced and not self.block.lambda_range else 0

    @property
    def _may_restart(self) -> bool:
        is_deep = self.spec.hidden_layers > 1 and isinstance(self.spec.method, Descent)
        return self._is_traced and is_deep and self.spec.start == Random.name

    @property
    def most_runs(self) -> int:
        return runs_a_path(self.block) + self.most_steps + 2 * self._may_restart

    @cached_property
    def _routes(self) -> list[Route]:
        routes = self.spec.method.routes(self.setting, first_lambdas(self.block))
        return sorted(routes, key=lambda route: route[-1])

    @cached_property
    def _tracing_seconds(self) -> float:
        shares = [1 if len(route) == 1 else 1 / WARM_SHARE for route in self._routes]
        return self.template.seconds * sum(shares)

    @property
    def seconds(self) -> float:
        if self._is_traced:
            return self._tracing_seconds + self.block.lambda_path.guided * self.template.seconds
        return runs_a_path(self.block) * self.template.seconds

    def _job(self, lam: float, number: int, phase: str, route: Route = ()) -> Job:
        spec = self.spec.model_copy(update={"lam": lam, "route": route})
        labels = self.template.labels | {"trial": number, "phase": phase, "lam": lam}
        return Job(spec, labels, self.template.seconds)

    def _span(self) -> Steps[Solved]:
        """Solve the fixed λs, each from its neighbour where the solver can."""
        # Equal times keep the points of a path side by side in the queue, to be run as one.
        seconds = self._tracing_seconds / len(self._routes)
        results = yield [
            replace(self._job(route[-1], number, "span", route), seconds=seconds)
            for number, route in enumerate(self._routes)
        ]
        return dict(zip(self._routes, results, strict=True))

    def _extend(self, solved: Solved) -> Steps[None]:
        """Go a step further for as long as the best λ is at an end, and beats its neighbour."""
        first = first_lambdas(self.block)
        while end := best_at_an_end(_finished(solved, "val_loss")):
            tried = sorted({route[-1] for route in solved})
            steps = sum(not first[0] <= lam <= first[-1] for lam in tried)
            if steps >= self.most_steps or tried[0] < end < tried[-1]:  # it diverged further out
                return
            lam = rounded(end / _STEP if end == tried[0] else end * _STEP)
            ways = [route for route in solved if route[-1] == end]
            way = min(ways, key=lambda route: val_loss(solved[route]))
            # It goes on as it came: from a warm start, or from scratch.
            route = (*way, lam) if len(way) > 1 else (lam,)
            (solved[route],) = yield [self._job(lam, len(solved), "extended", route)]

    def trace(self) -> Steps[Solved]:
        solved = yield from self._span()
        yield from self._extend(solved)
        return solved

    def _guided(
        self, known: Tried, count: int, ends: Sequence[float], apart: float = 1.0
    ) -> Steps[Tried]:
        """Let Optuna's TPE, which is told every point so far, choose `count` more λs in turn.

        Only a proposal between the `ends` is trained, and only if it lies a factor `apart` from all
        earlier λs. Any other is answered with the nearest one's result.
        """
        if not count:
            return []
        extended = min(*_RANGE, *ends), max(*_RANGE, *ends)
        space = {"lam": self.block.lambda_range or extended}
        losses = [({"lam": lam}, val_loss(result)) for lam, result in known]
        study, ranges = tpe_study(space, losses, self.spec.seed)
        new: Tried = []
        for _ in range(10 * (len(known) + count)):
            trial = study.ask(ranges)
            lam = proposed_point(trial, space)["lam"]
            nearest, result = min(known + new, key=lambda each: abs(math.log(each[0] / lam)))
            if ends[0] <= lam <= ends[-1] and not nearest / apart <= lam <= nearest * apart:
                route = (lam,) if self._is_traced else ()
                (result,) = yield [self._job(lam, len(known + new), "guided", route)]
                new.append((lam, result))
            study.tell(trial, val_loss(result))
            if len(new) == count:
                break
        return new

    def _around_the_best(self, traced: Tried) -> Steps[Tried]:
        """Optuna's λs lie between the best one's neighbours, and start afresh.

        So a network that a warm start has left in a poor basin gets another chance.
        """
        best = min(range(len(traced)), key=lambda number: val_loss(traced[number][1]))
        near = [lam for lam, _ in traced[max(0, best - 1) : best + 2]]
        count = self.block.lambda_path.guided if len(near) > 1 else 0
        # Far enough apart to tell something new, and near enough that all of them fit.
        apart = (near[-1] / near[0]) ** (1 / (2 * (len(near) + count)))
        return self._guided(traced, count, near, apart)

    def _again(self, solved: Solved) -> Steps[None]:
        """Solve a point again from a neighbour's network that beats it, until none does."""
        most = len(solved) + len(self._routes)
        while routes := _better_routes(solved)[: most - len(solved)]:
            results = yield [
                self._job(route[-1], number, "again", route)
                for number, route in enumerate(routes, len(solved))
            ]
            solved.update(zip(routes, results, strict=True))

    def _restart(self, solved: Solved) -> Steps[list[Json]]:
        """If descent is stuck near the best λ, give both places new random starts."""
        best = min(solved, key=lambda route: val_loss(solved[route]))[-1]
        stuck = stuck_near(best, _finished(solved, "objective"))
        if stuck is None:
            return []
        method = self.spec.method
        assert isinstance(method, Descent)
        method = method.model_copy(update={"restarts": method.restarts + _RESTARTS})
        spec = self.spec.model_copy(update={"method": method})
        seconds = method.seconds(self.setting, spec.compute)
        path = replace(self, template=Job(spec, self.template.labels, seconds))
        places = enumerate(sorted({best, stuck}), len(solved))
        return (yield [path._job(lam, number, "restarted", (lam,)) for number, lam in places])

    def _run_traced(self, learned: Callable[[Json], bool]) -> Steps[list[Json]]:
        solved = yield from self.trace()
        traced = sorted(((route[-1], each) for route, each in solved.items()), key=itemgetter(0))
        guided = yield from self._around_the_best(traced)
        solved |= {(lam,): result for lam, result in guided}
        if max(map(len, self._routes)) > 1:  # the solver can resume
            yield from self._again(solved)
            yield from self._extend(solved)
        results = [*solved.values()]
        if self._may_restart and not any(map(learned, results)):
            results += yield from self._restart(solved)
        return results

    def run(self, learned: Callable[[Json], bool]) -> Steps[list[Json]]:
        """Return every result. `learned` says whether one reached ε on validation."""
        if self._is_traced:
            return (yield from self._run_traced(learned))
        block, first = self.block, first_lambdas(self.block)
        results = yield [self._job(lam, number, "span") for number, lam in enumerate(first)]
        tried, left = list(zip(first, results, strict=True)), runs_a_path(block) - len(first)
        guided = yield from self._guided(tried, left, block.lambda_range or _RANGE)
        return [*results, *(result for _, result in guided)]
