"""The micro-assembly paper's global search: CMA-ES on the score (its equations 4 and 5)."""

import math
import warnings

import numpy as np

from focuslock.search.strategy import Answering, Context, Look

POPULATION = 4  # the method's default in one dimension
PATIENCE = 3  # generations without gain
MOST_GENERATIONS = 20


def cma_es(context: Context) -> Answering:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns on import where matplotlib is absent
        import cma

    travel = context.evidence.travel
    start = (travel.clamp(context.evidence.position) - travel.low) / travel.span
    rng = np.random.default_rng(round(start * 1e6))
    options = {
        "bounds": [0, 1],
        "popsize": POPULATION,
        "maxstd": math.inf,  # cma cannot apply this bound in one dimension
        "CMA_mirrors": 0,
        "randn": lambda *shape: rng.standard_normal(shape),
        "seed": math.nan,  # leave NumPy's global generator alone
        "signals_filename": "",
        "verb_log": 0,
        "verbose": -9,
    }
    search = cma.CMAEvolutionStrategy([start], 0.25, options)
    best, top, stale = travel.low, -math.inf, 0
    for _ in range(MOST_GENERATIONS):
        shares, samples = search.ask(), []
        for (share,) in shares:
            samples.append((yield Look(travel.low + float(share) * travel.span, "sample")))
        scores = [context.score(sample) for sample in samples]
        search.tell(shares, [-score for score in scores])
        if max(scores) > top:
            best, top, stale = samples[int(np.argmax(scores))].position, max(scores), 0
        elif (stale := stale + 1) == PATIENCE:
            break
    return best
