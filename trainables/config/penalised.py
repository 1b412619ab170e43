"""A learner: one depth and start on one seed of a task, which needs only rows and λ to be a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field, create_model

from trainables.config.entries import PenalisedModelEntry, Split
from trainables.config.isolation import Origin
from trainables.config.optimizers import look_up_optimizer
from trainables.config.table_tasks import fewest_samples
from trainables.config.task import Task, task_label
from trainables.errors import InputError
from trainables.job import Job
from trainables.models.penalised import PenalisedModel
from trainables.quantities import Count, Whole
from trainables.sections import Section
from trainables.settings import Compute, Json
from trainables.solvers.base import Setting, Solver
from trainables.solvers.catalogue import SOLVERS, solver_named
from trainables.solvers.descent import Descent
from trainables.solvers.starts import Random, start_named
from trainables.specs import PathSpec
from trainables.words import counted

Dimension = Annotated[Whole, Field(ge=1, le=10_000)]
Samples = Annotated[Whole, Field(ge=2)]
SolverName = Annotated[str, AfterValidator(lambda name: solver_named(name).name)]
StartName = Annotated[str, AfterValidator(lambda name: start_named(name).name)]

if TYPE_CHECKING:
    SolverOptions = Section
else:
    # Each solver brings a key of its own.
    SolverOptions = create_model(
        "SolverOptions",
        __base__=Section,
        **{
            kind.config_key: (kind.options, Field(default_factory=kind.options)) for kind in SOLVERS
        },
    )


class Penalised(SolverOptions):
    """The keys that a config's separation block shares with a single run."""

    all_samples: bool = False
    split: Split = "per_seed"
    model: PenalisedModelEntry = Field(default_factory=PenalisedModelEntry)
    restarts: Annotated[Whole, Field(ge=0, le=100)] = 0
    solver: SolverName | None = None
    max_width: Count | None = None

    def check_depths(self, starts: Sequence[str], depths: Sequence[int]) -> None:
        needed = {name: start_named(name).only_hidden_layers for name in starts}
        if self.solver:
            needed[self.solver] = solver_named(self.solver).only_hidden_layers
        for name, layers in needed.items():
            if layers is not None and layers not in depths:
                raise ValueError(
                    f"{name} is for depth {layers + 1}, so hidden_layers needs {layers}"
                )

    def label_of(self, task: Task, noise: float) -> str:
        """The task's label, with whatever else keeps its paths apart from others on that task."""
        model = self.model
        additions = [
            f"noise {noise:g}" if noise else "",
            task_label(model.name, model.given) if model.is_custom else "",
            counted(model.linear_layers, "linear layer") if model.linear_layers else "",
            "" if model.penalise_biases else "free biases",
            f"max width {self.max_width}" if self.max_width else "",
        ]
        return " + ".join([task.label, *filter(None, additions)])

    def departure(self, task: Task, allow_free_biases: bool = False) -> str | None:
        """Name the first way in which the objective is not the norm paper's, if there is one."""
        ways = {
            f"your own model, {self.model.name}": self.model.is_custom,
            "model.linear_layers": self.model.linear_layers,
            "model.penalise_biases: false": not (self.model.penalise_biases or allow_free_biases),
            f"the classes of {task.label}": task.outputs > 1,
        }
        return next((way for way, applies in ways.items() if applies), None)

    def check_objective(self, task: Task, starts: Sequence[str], certify: bool = False) -> None:
        keys = ["certify"] if certify else []
        if self.solver and not solver_named(self.solver).is_general:
            keys.append(f"solver: {self.solver}")
        keys += [f"starts: {start}" for start in starts if start != Random.name]
        for key in keys:
            # The floor in closed form makes no use of the penalty on the biases.
            if way := self.departure(task, allow_free_biases=key == "certify"):
                raise InputError(
                    f"`{key}` assumes the norm paper's network, cost and squared error, so it "
                    f"does not apply with {way}. Remove one, or give each a block of its own."
                )

    def check_samples(self, task: Task, most: int, noise: float) -> None:
        place = f"tasks: {task.label}"
        if self.all_samples and not task.most_samples:
            raise InputError(f"{place} is no table, so all_samples does not apply. Give samples.")
        if not self.all_samples and (fewest := fewest_samples(task)) and most > fewest:
            raise InputError(
                f"{place} has {fewest} training rows. Lower samples, or set all_samples."
            )
        if noise and task.outputs > 1:
            raise InputError(
                f"{place} has classes, and noise is for a numeric target. Remove noise."
            )


@dataclass(frozen=True)
class Learner:
    settings: Penalised
    task: Task
    noise: float
    model: PenalisedModel
    hidden_layers: int
    start: str
    seed: int
    compute: Compute
    origin: Origin

    @property
    def solver(self) -> type[Solver]:
        chosen = solver_named(self.settings.solver or Descent.name)
        return chosen if chosen.only_hidden_layers in (None, self.hidden_layers) else Descent

    def sample_labels(self, samples: int) -> Json:
        """What all learners on these rows share in the tables."""
        task = self.settings.label_of(self.task, self.noise)
        return {"task": task, "d": self.task.d, "samples": samples, "seed": self.seed}

    def sample(self, samples: int) -> Json:
        """The fields of a spec that decide its rows."""
        split = self.task.for_sample(self.seed, samples)
        return {
            "task": split.ref,
            "d": self.task.d,
            "samples": split.most_samples if self.settings.all_samples else samples,
            "noise": self.noise,
            "seed": self.seed,
        }

    def setting(self, samples: int) -> Setting:
        task = self.task
        place = task.ref, task.d or task.inputs, task.inputs, samples, self.hidden_layers
        return Setting(*place, self.start, task.outputs, self.model)

    def method(self, samples: int, solver: type[Solver]) -> Solver:
        options, most = getattr(self.settings, solver.config_key), self.settings.max_width
        try:
            method = solver.configure(options, self.setting(samples), most)
        except ValueError as error:
            raise InputError(f"{self.task.label}: {error}.") from None
        if not issubclass(solver, Descent):
            return method
        restarts = self.settings.restarts if self.start == Random.name else 0
        own_optimizer = look_up_optimizer(options.optimizer, self.origin)
        return method.model_copy(update={"restarts": restarts, **own_optimizer})

    def job(self, samples: int, method: Solver, lam: float) -> Job:
        """The run that solves this λ from scratch."""
        spec = PathSpec(
            **self.sample(samples),
            hidden_layers=self.hidden_layers,
            start=self.start,
            lam=lam,
            method=method,
            model=self.model,
            keep_weights=True,
            compute=method.compute(self.model.compute(self.compute)),
        )
        labels = self.sample_labels(samples) | self.task.for_sample(self.seed, samples).facts
        labels |= {"hidden_layers": self.hidden_layers, "start": self.start, "solver": method.label}
        labels |= {"max_width": self.settings.max_width}
        labels |= {"table": "path", "lam": lam, "trial": 0, "phase": "span"}
        return Job(spec, labels, method.seconds(self.setting(samples), spec.compute))
