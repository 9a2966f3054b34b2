"""The micro-assembly paper's fixed-step search (its equations 9 to 11)."""

from focuslock.search.strategy import Answering, Context, Look

STEPS_EACH_WAY = 5
REACH_SIGMAS = 1.5


def scan(context: Context) -> Answering:
    """Step across the prior, or across the whole travel without one, and take the best frame."""
    travel, prior = context.evidence.travel, context.prior
    centre = travel.low + travel.span / 2 if prior is None else prior.position
    reach = travel.span / 2 if prior is None else REACH_SIGMAS * prior.sigma
    steps = range(-STEPS_EACH_WAY, STEPS_EACH_WAY + 1)
    samples = []
    for position in sorted({travel.clamp(centre + k * reach / STEPS_EACH_WAY) for k in steps}):
        samples.append((yield Look(position, "scan")))
    return max(samples, key=context.score).position
