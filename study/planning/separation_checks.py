"""What a separation block must not ask of its task and its model."""

from study.config.schema import Separation
from study.planning.table_tasks import fewest_samples
from study.planning.task import Task
from trainables.data.tasks.built_in import names_of
from trainables.data.tasks.inner_product import InnerProductTask
from trainables.errors import InputError
from trainables.solvers.catalogue import solver_named
from trainables.solvers.starts import Random
from trainables.theory.profiles import task_profile


def departure(block: Separation, task: Task) -> str | None:
    """Name the first way in which the objective is not the norm paper's, if there is one."""
    ways = {
        f"your own model, {block.model.name}": block.model.is_custom,
        "model.linear_layers": block.model.linear_layers,
        "model.penalise_biases: false": not block.model.penalise_biases,
        f"the classes of {task.label}": task.outputs > 1,
    }
    return next((way for way, applies in ways.items() if applies), None)


def _check_needs_papers_objective(block: Separation, task: Task) -> None:
    needs = ["certify"] if block.certify else []
    if block.solver and not solver_named(block.solver).is_general:
        needs.append(f"solver: {block.solver}")
    needs += [f"starts: {start}" for start in block.starts if start != Random.name]
    if needs and (way := departure(block, task)):
        raise InputError(
            f"separation: `{needs[0]}` assumes the norm paper's network, cost and squared error, "
            f"so it does not apply with {way}. Remove one, or give each a block of its own."
        )


def _check_samples(block: Separation, task: Task) -> None:
    place = f"separation.tasks: {task.label}"
    most = block.sample_search.max if block.sample_search else max(block.samples)
    if block.all_samples and not task.most_samples:
        raise InputError(f"{place} is no table, so all_samples does not apply. List samples.")
    if not block.all_samples and (fewest := fewest_samples(task)) and most > fewest:
        raise InputError(f"{place} has {fewest} training rows. Lower samples, or set all_samples.")
    if block.noise and task.outputs > 1:
        raise InputError(f"{place} has classes, and noise is for a numeric target. Remove noise.")


def check_block(block: Separation, task: Task) -> None:
    _check_needs_papers_objective(block, task)
    _check_samples(block, task)
    if block.certify and task_profile(task.ref, task.d or task.inputs) is None:
        certifiable = " or ".join(names_of(InnerProductTask))
        raise InputError(
            f"separation.certify: the error floor does not hold for {task.label}. It needs a "
            f"function of one inner product on two spheres: {certifiable}."
        )
    if block.certify and block.max_width is not None:
        raise InputError(
            "separation.certify: a certificate is about the frontier at unbounded width, where "
            "a network can always memorise. Remove max_width, or give it a block of its own."
        )
