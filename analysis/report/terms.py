"""The terms that a study's report explains. docs/reference/glossary.md is generated from them."""

import re

TERMS = {
    "best set": "the depths of a condition that are not shown to be worse than the best",
    "budget": "the number of parameters that a network may have",
    "budget paper": "Du and Ji's sweep of depth against width at a fixed number of parameters",
    "cell": "one depth on one task, with its other settings",
    "certificate": "a floor under every competitive depth-2 network, for a given sample",
    "collapsed": "said of a run that lost what it had learned, or blew up, mostly at a high rate",
    "competitive": "said of a depth-2 network, of any width, whose penalised loss at some λ > 0 is "
    "no worse than the memoriser's",
    "condition": "one task, variant and budget, tuned or not: where depths are compared",
    "cost": "the sum of a network's squared weights and biases, over its depth",
    "d": "the dimension: the sawtooth takes two vectors of d numbers",
    "depth 2, depth 3": "the norm paper's count: one hidden layer, and two",
    "f_d": "the norm paper's target: the sawtooth with 3d cycles",
    "factor": "a setting in which conditions differ, such as the optimiser or the budget",
    "floor": "a proved lower bound on the true error of every depth-2 network of a given cost",
    "frontier": "the networks that no other beats in both training error and cost",
    "leader, regret": "the depth that validates best; the test score that another loses to it",
    "margin": "a change too small to count: 0.01, or a tenth of the error if that is less",
    "memoriser": "a network that passes through the rows that it is given, and learns nothing",
    "norm paper": "Parkinson and others' proof that depth 3 needs fewer samples under a penalty",
    "oracle": "the rule that chooses λ by the true error, as measured on fresh rows of its own",
    "path": "the networks trained on one sample, one for each λ",
    "patience": "the epochs without improvement after which training stops",
    "relative test error": "mean squared error over the target's variance; a constant has 1",
    "sawtooth": "a target that zigzags with the inner product of two vectors",
    "separate, separation": "depth 3 learns from samples on which depth 2 fails",
    "setup": "a variant, tuned or not",
    "share of the error": "depth's gain, over one minus the score of the fewest layers",
    "spectral start": "first weights for depth 3 that are fitted to the rows, and not random",
    "start": "a network's weights before training",
    "suite": "22 public tables, in two sets",
    "validation": "rows that steer choices, and are not trained on. Test rows steer nothing",
    "variant": "a labelled change to the model or its training, with which a grid is repeated",
    "winner, tie, open": "one depth beats all others; several are within 0.01; neither is shown",
    "witness": "a network built from the target itself: it is represented, and not learned",
    "ε": "the relative test error that counts as learning",
    "θ rule": "the rule that takes the cheapest network with a training error of at most θ",
    "λ": "the weight of the cost in the training objective",
    "ψ_n": "the sawtooth's wave, with n cycles: ψ_n(t) = −(2/π) arcsin(sin(nπ(t + 1))) for "
    "|t| ≤ 1, and 0 beyond",
}


def terms_in(text: str) -> dict[str, str]:
    """The terms that `text` uses, with their meanings."""

    def is_used(term: str) -> bool:
        names = "|".join(map(re.escape, term.split(", ")))
        return bool(re.search(rf"(?<![\w'’])(?:{names})s?\b", text, re.IGNORECASE))

    return {term: meaning for term, meaning in TERMS.items() if is_used(term)}
