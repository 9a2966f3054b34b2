"""The maritime paper's strategies. Its Algorithms 2 and 3 are as printed, with two guards.

Steps are in the paper's encoder units, 512 to the travel.
"""

from collections.abc import Generator

from focuslock.errors import InputError
from focuslock.search.sample import Sample
from focuslock.search.strategy import Answering, Context, Look

ENCODER_UNITS = 512
COARSE_STEP, FINE_STEP, ULTRA_FINE_STEP, DECAY = 32, 8, 2, 0.5

type Climb = Generator[Look, Sample, tuple[float, float]]


def cnn(context: Context) -> Answering:
    """Configuration B: one prediction."""
    return (yield from _jump(context))


def hybrid(context: Context) -> Answering:
    """Configuration C: the CNN's jump, then both climbs."""
    coarse = yield from _jump(context)
    score = context.score((yield Look(coarse, "jump")))
    return (yield from _both_climbs(context, coarse, score))


def hill_climb(context: Context) -> Answering:
    """Configuration A. The paper gives no full-range stage: this one strides uphill until the
    score falls, turning once if it set off the wrong way."""
    travel = context.evidence.travel
    best = position = travel.clamp(context.evidence.position)
    top = context.score((yield Look(position, "start")))
    for direction in (-1, 1):
        position = origin = best
        while (
            ahead := travel.clamp(position + direction * COARSE_STEP * _unit(context))
        ) != position:
            position, score = ahead, context.score((yield Look(ahead, "coarse")))
            if score > top:
                best, top = position, score
            elif _change(score, top) < -0.01:
                break
        if best != origin and position not in travel.ends:
            break
    # Algorithm 2 only goes down the travel, so start it above the peak.
    above = travel.clamp(best + COARSE_STEP / 2 * _unit(context))
    return (yield from _both_climbs(context, above, context.score((yield Look(above, "coarse")))))


def _jump(context: Context) -> Generator[Look, Sample, float]:
    if context.defocus is None:
        raise InputError("this strategy needs a model trained for the rig")
    sample = yield Look(context.evidence.position, "start")
    if (estimate := context.defocus(sample)) is None:
        raise InputError(f"the model was not trained on a region of {sample.grey.shape} pixels")
    return context.evidence.travel.clamp(sample.position - estimate[0])


def _both_climbs(context: Context, position: float, score: float) -> Generator[Look, Sample, float]:
    position, score = yield from fine(context, position, score)
    position, _ = yield from ultra_fine(context, position, score)
    return position


def fine(context: Context, position: float, score: float) -> Climb:
    """Algorithm 2. Turning at a boundary counts as an iteration, or it could turn for ever."""
    travel, unit = context.evidence.travel, _unit(context)
    best, top, direction, step = position, score, -1, float(FINE_STEP)
    for _ in range(15):
        ahead = position + direction * step * unit
        if ahead != travel.clamp(ahead):
            direction = -direction
            continue
        previous, score = score, context.score((yield Look(ahead, "fine")))
        if score > top:
            best, top = ahead, score
        change = _change(score, previous)
        if change < -0.01:
            break
        if abs(change) < 0.02:
            step = max(step * DECAY, 1)
        position = ahead
    return best, top


def ultra_fine(context: Context, position: float, top: float) -> Climb:
    """Algorithm 3."""
    travel, unit = context.evidence.travel, _unit(context)
    best, step, declines = position, float(ULTRA_FINE_STEP), 0
    for _ in range(10):
        position += step * unit
        if step < 1 or position != travel.clamp(position):
            break
        score = context.score((yield Look(position, "ultra-fine")))
        change = _change(score, top)
        if score > top:
            best, top, declines = position, score, 0
        elif change < -0.005:
            declines += 1
            if declines >= 2:
                break
            step *= DECAY
        if abs(change) < 0.005 and step > 1:
            step *= DECAY
    return best, top


def _unit(context: Context) -> float:
    travel = context.evidence.travel
    return max(travel.span / ENCODER_UNITS, travel.resolution / FINE_STEP)


def _change(score: float, reference: float) -> float:
    """The relative change, which the paper leaves undefined on a blank frame."""
    return (score - reference) / reference if reference else float(score > 0)
