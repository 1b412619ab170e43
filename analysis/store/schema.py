"""Every column of the results: its tables, its type and its meaning.

A value comes from the run's line in the index, from its result, or from its spec (facts.py).
docs/reference/columns.md is generated from these declarations.
"""

from dataclasses import dataclass

from trainables.words import NO_VARIANT

TEXT, REAL, FLAG = "str", "float64", "boolean"
WHOLE, WHOLE_OR_EMPTY = "int64", "Int64"

RUNS, TUNING, PATH, THEORY = ("grid",), ("tuning",), ("path",), ("theory",)
CERTIFICATES, LEAST_ERRORS = ("certificates",), ("least_errors",)
BASELINES = ("baselines",)
GRID = RUNS + TUNING
SCORED = GRID + BASELINES
SAMPLED = PATH + CERTIFICATES
TRAINED = GRID + PATH
ALL = TRAINED + THEORY + CERTIFICATES + LEAST_ERRORS + BASELINES


@dataclass(frozen=True)
class Column:
    name: str
    dtype: str
    tables: tuple[str, ...]
    meaning: str


COLUMNS = [
    # Where a run stands.
    Column("task", TEXT, ALL, "the task's name, with its parameters"),
    Column("variant", TEXT, SCORED, "the variant's name, or `default`"),
    Column("task_label", TEXT, ALL, "what figures and `to_latex` call the task, if not its name"),
    Column("variant_label", TEXT, SCORED, "and the variant"),
    Column(
        "d",
        WHOLE,
        SAMPLED + THEORY + LEAST_ERRORS,
        "the dimension; for a table, its number of inputs",
    ),
    Column(
        "epsilon", REAL, THEORY, "the squared error allowed, as a share of the target's variance"
    ),
    Column("samples", WHOLE, SAMPLED, "training rows"),
    Column("hidden_layers", WHOLE, TRAINED, "the norm paper's depth is one more"),
    Column("budget", WHOLE, GRID, "the parameters that the network was meant to have"),
    Column("seed", WHOLE, SCORED + SAMPLED, "sets the data, the split and the start"),
    Column("start", TEXT, PATH, "what training began from"),
    Column("lam", REAL, PATH, "λ, the weight of the cost in the objective"),
    Column("warm_from", REAL, PATH, "the λ whose network it started from; empty if none"),
    Column(
        "settings",
        TEXT,
        RUNS,
        "`protocol` (the task's own), `custom` (changed), `tuned`, or, in `fit`, `refit` (on the "
        "validation rows too) or `all_rows`",
    ),
    Column("fold", WHOLE_OR_EMPTY, GRID, "in `fit`: which part of the rows validates"),
    Column("trial", WHOLE, TUNING + PATH, "the run's number in its search"),
    Column(
        "phase",
        TEXT,
        TUNING + PATH,
        "`span` (fixed in advance), `guided` (Optuna's), `again` (from a neighbour that beat it), "
        "`neighbour`, `refined`, `extended` (past the values tried), or `restarted` (when stuck)",
    ),
    Column(
        "rung",
        WHOLE_OR_EMPTY,
        TUNING,
        "in successive halving: 0 for a short run, and 1 for a full one",
    ),
    Column(
        "status",
        TEXT,
        ALL,
        "`ok`, `diverged`, `collapsed` (in a grid: it lost what it had learned, or blew up), "
        "`failed`, or `stopped` (by your own Tune scheduler); scores are empty unless `ok`",
    ),
    # The network.
    Column("width", WHOLE_OR_EMPTY, TRAINED, "units in the widest hidden layer"),
    Column("params", WHOLE_OR_EMPTY, GRID, "the parameters that it has"),
    Column("inputs", WHOLE_OR_EMPTY, TRAINED, "the size of its input"),
    Column("outputs", WHOLE_OR_EMPTY, TRAINED, "the number of classes, or 1"),
    Column("model", TEXT, TRAINED, "the kind of network, or FILE.py:FUNCTION"),
    Column("init", TEXT, GRID, "an MLP's start"),
    Column("activation", TEXT, GRID, "an MLP's activation"),
    Column("residual", FLAG, GRID, "whether an MLP has skips"),
    Column("norm", TEXT, GRID, "an MLP's normalisation"),
    Column("model_settings", TEXT, TRAINED, "the model's settings that are not defaults, as JSON"),
    Column("linear_layers", WHOLE, PATH, "linear layers before the first ReLU layer"),
    Column("penalise_biases", FLAG, SAMPLED, "whether the biases count in the cost"),
    Column(
        "max_width", WHOLE_OR_EMPTY, PATH, "the cap on every hidden layer, if any; from format 4"
    ),
    # Scores, and results under a budget.
    Column("metric", TEXT, SCORED + PATH, "what a score is: `accuracy` or `r2`"),
    Column("train_score", REAL, TRAINED, "on the training rows; in a grid, at `best_epoch`"),
    Column("val_score", REAL, SCORED + PATH, "on the validation rows; in a grid, at `best_epoch`"),
    Column(
        "test_score",
        REAL,
        SCORED + PATH,
        "likewise on the test rows; on a table, the oracle's half included",
    ),
    Column(
        "test_std",
        REAL,
        SCORED + PATH,
        "a table's test targets' standard deviation: the RMSE is this × √(1 − `test_score`)",
    ),
    Column(
        "fresh_val_score", REAL, RUNS, "on a fresh sample, which ranks the depths if it is there"
    ),
    Column("fresh_test_score", REAL, RUNS, "on a second fresh sample, which is then reported"),
    Column("best_epoch", WHOLE_OR_EMPTY, GRID, "the best epoch on validation; not in `fit`"),
    Column("epochs", WHOLE_OR_EMPTY, GRID, "epochs trained"),
    Column("hit_epoch_cap", FLAG, GRID, "stopped by `max_epochs`, and not by `patience`"),
    Column(
        "cut_short",
        TEXT,
        RUNS,
        "`max_epochs` or `patience`, if that stopped a run which was still learning",
    ),
    Column("epochs_to_threshold", REAL, GRID, "until `val_score` reached `threshold`, if ever"),
    Column("flops_to_threshold", REAL, GRID, "6 × parameters × rows × those epochs"),
    Column("seconds_to_threshold", REAL, GRID, "the time that they took"),
    Column("final_train_loss", REAL, GRID, "in the last epoch"),
    # Results on a regularization path.
    Column("train_loss", REAL, PATH, "mean squared error, or cross-entropy, on the training rows"),
    Column("val_loss", REAL, TRAINED, "mean squared error, or cross-entropy, on validation"),
    Column("test_loss", REAL, PATH, "the same on the test rows"),
    Column("oracle_loss", REAL, PATH, "on the oracle's own sample"),
    Column(
        "train_error",
        REAL,
        PATH,
        "the training rows' mean squared error, or error rate, over the best constant's",
    ),
    Column("val_error", REAL, PATH, "the same on the validation rows"),
    Column("relative_error", REAL, PATH, "on the test rows"),
    Column("train_variance", REAL, PATH, "the variance of the training targets"),
    Column(
        "cost",
        REAL,
        PATH + LEAST_ERRORS,
        "‖φ‖²/L, after balancing; for your own module, as it stands",
    ),
    Column(
        "weight_norm",
        REAL,
        PATH,
        "the Frobenius norm of the first ReLU layer's weights, times any linear layers",
    ),
    Column("stable_rank", REAL, PATH, "their stable rank: about how many directions they use"),
    Column("live_units", WHOLE_OR_EMPTY, PATH, "that layer's units which affect the next"),
    Column("objective", REAL, PATH, "`train_loss` + λ × `cost`"),
    Column("duality_gap", REAL, PATH, "convex solver: how far the objective may be from the least"),
    Column("gap_kind", TEXT, PATH, "whether that gap is an `estimate` or `exact`"),
    Column("stopped_by", TEXT, PATH, "convex solver: `gap`, or the limit that it met"),
    Column("rademacher", REAL, PATH, "depth 3 on spheres: the Rademacher bound at this cost"),
    Column("gap_bound", REAL, PATH, "the bound that this puts on test minus training loss"),
    # Certificates.
    Column(
        "memorised_rows",
        WHOLE_OR_EMPTY,
        CERTIFICATES,
        "the training and validation rows; before format 4, the training rows alone",
    ),
    Column("interpolant_cost", REAL, CERTIFICATES, "a depth-2 network fits them all at this cost"),
    Column("interpolant", TEXT, CERTIFICATES, "which one: `kernel` or `caps`"),
    Column(
        "error_floor",
        REAL,
        SAMPLED,
        "depth 2's least `relative_error` at `interpolant_cost`; on a traced path, at `cost`",
    ),
    Column(
        "network_cost", REAL, CERTIFICATES, "up to 4,096 rows: the cost of a memoriser as built"
    ),
    Column("network_residual", REAL, CERTIFICATES, "that network's largest miss on the rows"),
    # Computed bounds.
    Column("lower", REAL, LEAST_ERRORS, "no depth-2 network of this `cost` has a smaller error"),
    Column("upper", REAL, LEAST_ERRORS, "some depth-2 network of this `cost` has this error"),
    Column(
        "r2_lower",
        REAL,
        THEORY,
        "for f_d: the least cost of a depth-2 network within `epsilon`, by Lemma A.5",
    ),
    Column("r3_upper", REAL, THEORY, "for f_d: the cost of a depth-3 network within `epsilon`"),
    Column("norm_squared", REAL, THEORY, "‖f_d‖²"),
    Column("a_2d", REAL, THEORY, "the distance from f_d to the polynomials of degree under 2d"),
    Column("degree", WHOLE_OR_EMPTY, THEORY, "the polynomial degree that gives `r2_lower`"),
    Column("pieces", WHOLE_OR_EMPTY, THEORY, "the K that `r3_upper` takes"),
    Column("samples_lower", REAL, THEORY, "the samples that depth 2 needs, by `r2_lower`"),
    Column("r2_sharp", REAL, THEORY, "as `r2_lower`, but by the error floor, for any target"),
    Column("r3_sharp", REAL, THEORY, "as `r3_upper`, by the construction from norms, within ε/2"),
    Column(
        "samples_sharp",
        REAL,
        THEORY,
        "with fewer rows, validation included, every competitive depth-2 network misses `epsilon` "
        "at least half the time",
    ),
    Column(
        "samples_theta", REAL, THEORY, "for f_d: samples that are enough for the θ rule at depth 3"
    ),
    # What was asked for.
    Column("task_name", TEXT, GRID + SAMPLED, "the task without its parameters, or `table`"),
    Column(
        "task_digest",
        TEXT,
        SCORED + SAMPLED,
        "your own task: a hash of its code, or of its rows as split",
    ),
    Column(
        "table_digest",
        TEXT,
        SCORED + PATH,
        "with a split for each seed: a hash that they all share",
    ),
    Column(
        "split_overlap",
        REAL,
        SCORED + PATH,
        "with a split for each seed: scored rows over the rest, which widens intervals",
    ),
    Column("test_file", FLAG, SCORED + PATH, "whether a table's test rows come from another file"),
    Column(
        "as_published",
        FLAG,
        RUNS,
        "the budget paper's task, model and protocol, but for tuning and a named variant's changes",
    ),
    Column("from_format_1", FLAG, RUNS, "whether its study began under release 1.0"),
    Column(
        "cycles",
        REAL,
        SAMPLED + THEORY,
        "of a task that has them; on spheres, a sawtooth with 3d is f_d",
    ),
    Column(
        "task_inputs",
        TEXT,
        SAMPLED + THEORY,
        "for a function of one inner product: `spheres` or `gaussian`",
    ),
    Column("shallow_target", FLAG, SAMPLED, "true if the target is a cheap depth-2 network"),
    Column("noise", REAL, SAMPLED, "the standard deviation of the label noise"),
    Column(
        "target_mean", REAL, PATH, "before format 4: the mean of your own task's unscaled target"
    ),
    Column("target_std", REAL, PATH, "and its standard deviation"),
    Column(
        "solver",
        TEXT,
        PATH,
        "what minimised the objective, with any variant of it, as in `soap descent`",
    ),
    Column("solver_settings", TEXT, PATH, "all of that solver's settings, as JSON"),
    Column("steps", WHOLE_OR_EMPTY, PATH, "steps of descent; a warm start takes fewer"),
    Column("lr", REAL, TRAINED, "the learning rate"),
    Column("batch_size", WHOLE_OR_EMPTY, TRAINED, "rows a step; empty for all of them"),
    Column("weight_decay", REAL, GRID, "decoupled in AdamW, and part of the gradient in SGD"),
    Column(
        "optimizer", TEXT, TRAINED, "such as `adamw`, or FILE.py:FUNCTION; on a path, descent's"
    ),
    Column("momentum", REAL, GRID, "SGD's"),
    Column("average", REAL, TRAINED, "the decay of the weights' running average, or 0 for none"),
    Column("warmup", REAL, GRID, "the share of `max_epochs` over which the rate rises"),
    Column("flops", REAL, GRID, "the budget of training FLOPs that set `max_epochs`, if any"),
    Column("on_edge", TEXT, RUNS, "the tuned settings that lie at an end of the values tried"),
    Column("looks", WHOLE, RUNS, "how often the study could look at the answer and train more"),
    Column(
        "epochs_factor",
        WHOLE_OR_EMPTY,
        RUNS,
        "1, 3 or 9: by how much the study raised `max_epochs` and `patience`; empty if they were "
        "fixed, or the task is a table",
    ),
    Column("variant_number", WHOLE, GRID, "the variant's place in the config, from 0"),
    Column("variant_family", TEXT, GRID, "its name without the number of training rows"),
    Column("variant_family_label", TEXT, GRID, "that name's label"),
    Column(
        "search", TEXT, RUNS, "if your own Tuner sampled some settings: the variant without those"
    ),
    Column("max_epochs", WHOLE, GRID, "the most epochs allowed"),
    Column("patience", WHOLE, GRID, "epochs without a better one, after which training stops"),
    Column("schedule", TEXT, GRID, "how the rate falls: `cosine`, or on a table `inverse_root`"),
    Column("min_gain", REAL, GRID, "the share of the validation error that progress must remove"),
    Column("threshold", REAL, GRID, "the validation score that counts as converged"),
    Column("checkpoint", TEXT, GRID, "what makes an epoch the best: `score` or `loss`"),
    Column("train_rows", WHOLE, GRID, "training and validation rows together"),
    Column("test_rows", WHOLE, GRID, "test rows"),
    Column("real_rows", WHOLE_OR_EMPTY, GRID, "in `fit`: real rows in an epoch, with repeats"),
    Column("synthetic_rows", WHOLE_OR_EMPTY, GRID, "and made-up rows that teachers labelled"),
    Column("fresh_rows", WHOLE, RUNS, "rows in each fresh sample, or 0"),
    Column("val_samples", WHOLE_OR_EMPTY, TRAINED, "validation rows"),
    # The run itself.
    Column("seconds", REAL, ALL, "the time that the run took"),
    Column("error", TEXT, ALL, "why it failed"),
    Column("traceback", TEXT, ALL, "where it failed"),
    Column("engine", TEXT, TRAINED, "what trained it: the config's engine, if that is able to"),
    Column("node", TEXT, ALL, "the Ray node that ran it"),
    Column("key", TEXT, ALL, "the name of its record"),
    Column("folder", TEXT, ALL, "the results folder that holds the record"),
]

CONDITION = ["task", "variant", "settings", "budget"]
"""The runs of the grid that share these are compared by depth."""

PLACE = {
    "grid": [*CONDITION, "hidden_layers", "seed"],
    "tuning": ["task", "variant", "budget", "hidden_layers", "trial"],
    "baselines": ["task", "variant", "seed"],
    "path": ["task", "d", "samples", "hidden_layers", "start", "seed", "lam"],
    "theory": ["d"],
    "certificates": ["task", "d", "samples", "seed"],
    "least_errors": ["task", "d", "cost"],
}
"""The columns that place a run in each table, in the order that sorts it."""

DEFAULT_LABELS = {
    "variant": NO_VARIANT,
    "variant_family": NO_VARIANT,
    "variant_number": 0,
    "looks": 1,
}
"""What a run of the grid has unless its line in the index says otherwise."""

CURVE = ("epoch", "train_loss", "val_score")
"""What a grid run samples as it trains."""

LAYER = {
    "layer": WHOLE,
    "inputs": WHOLE,
    "units": WHOLE,
    "norm": REAL,
    "stable_rank": REAL,
    "live_units": WHOLE,
}
"""What a path records of each layer of a network."""


def dtypes(table: str) -> dict[str, str]:
    return {column.name: column.dtype for column in COLUMNS if table in column.tables}
