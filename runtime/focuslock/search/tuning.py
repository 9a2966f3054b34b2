"""The constants by which the search decides. Those of the optical model are in `fit`."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """A fall is a drop in the natural log of the score, so 0.1 is about a tenth."""

    # What a lock promises.
    tolerance_per_depth: float = 1 / 6  # the default tolerance, as a share of the depth of field
    flattest: float = 0.06  # of the limits: a default tolerance above this is no focus at all
    within: float = 0.92  # the least chance of being within the tolerance
    false: float = 0.003  # the most chance of being three tolerances out
    higher_top: float = 0.12  # the most chance that focus is sharper by a false lock's fall
    least_top_error: float = 0.035  # a smaller fall cannot be told from an error of the top
    clear: float = 3.0  # standard deviations: a smaller difference may be noise

    # Where the flanks are seen.
    flank_tolerances: float = 3.0  # nearer flanks predict the top better, but are harder to hit
    flank_falls: tuple[float, float] = (0.04, 0.5)  # above a quiet rig's noise; inside the model
    farthest_tolerances: float = 12  # a fall from further out does not bound the error...
    farthest_flank: tuple[float, float] = (1.3, 3.5)  # ...but this many half-widths bound that
    close_flank: float = 1.8  # times the best distance: one flank must be nearer than this
    rough_flank: float = 3.0  # how much nearer it must be, per unit of the blur fit's roughness
    widest_overshoot: float = 0.5  # half-widths past a focus that is still unsure
    lenience: float = 2.5  # times the risk, at which the answer is worth a try

    # The faults that are allowed for.
    rough: float = 0.3  # the blur fit's roughness, above which the scene is not one flat surface
    most_backlash: float = 0.16  # of the limits, beyond what was stated
    true_mechanism: float = 0.7  # the prior chance of no slip, and of no other backlash
    most_late_frames: int = 4  # that a camera's queue holds
    most_settling_frames: int = 14  # that a lens may need to come to rest
    unsteady: float = 0.04  # the scatter that can hide a lens which has not settled
    averaged_scatter: float = 0.015  # of the log score: each as much again calls for another frame
    most_repeats: int = 3  # at one place, for that purpose

    # Budgets.
    plain_places: int = 8  # the most that a rig without faults needs
    closing_places: int = 9  # near focus
    blind_places: int = 12  # to look for any change of sharpness
    sweep_places: int = 32  # across the travel, with nothing to go by
    most_frames: int = 150  # not counting those passed over, of which there may be twice as many

    # Mechanisms to leave out, by name. Only the ablation benchmark and the tests do so.
    without: Collection[str] = ()

    def uses(self, mechanism: str) -> bool:
        return mechanism not in self.without
