"""Ways to feed the search with a rig's frames, with no Drive or loop of the product between."""

from focuslock import Search
from focuslock.motion.travel import Travel
from focuslock.search.claim import Claim
from focuslock.search.evidence import Evidence
from focuslock.search.sample import Sample
from focuslock.search.tuning import Tuning


def run(rig, tolerance=2, **options):
    """Return the result of a whole search, which is given a frame after every ask."""
    search = Search(rig.limits, rig.position(), tolerance=tolerance, **options)
    for _ in range(1000):
        if (position := search.ask()) is None:
            return search.result
        rig.move_to(position)
        search.tell(rig.capture(), rig.position())
    raise AssertionError("the search did not end")


def look(evidence, rig, place):
    """Add a frame from `place`. The same place twice in a row is a repeat without a move."""
    if not evidence.history or place != evidence.position:
        rig.move_to(place)
        evidence.moved(place)
        evidence.arrive()
    evidence.add(Sample(place, rig.capture(), rig.white))


def tuning_without(*mechanisms):
    """A fixed list of places makes no detour to look at an unseen side."""
    return Tuning(without=["unseen side", *mechanisms])


def evidence_from(rig, places, tolerance=2, without=()):
    travel = Travel.within(rig.limits, None, None, ())
    evidence = Evidence(travel, places[0], tolerance, tuning=tuning_without(*without))
    for place in places:
        look(evidence, rig, place)
    return evidence


def claim_of(evidence):
    return Claim(evidence, evidence.fit())
