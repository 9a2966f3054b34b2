"""The frames from one stop of the axis."""

from dataclasses import dataclass, field, replace

import numpy as np

from focuslock.measures.masking import Cover
from focuslock.search.sample import Sample


@dataclass(eq=False)
class Visit:
    """The first `late` of its frames are passed over.

    `lens[guess]`, give or take `doubt[guess]`, is where the lens was under each guess at the
    errors of the mechanism.
    """

    position: float
    lens: np.ndarray
    doubt: np.ndarray
    late: int
    purpose: str = ""
    frames: list[Sample] = field(default_factory=list)
    watched: bool = False  # whether frames were taken until the picture was steady
    _merged: Sample | None = None

    @property
    def kept(self) -> list[Sample]:
        return self.frames[self.late :]

    @property
    def sample(self) -> Sample:
        """One sample that stands for all the frames kept."""
        kept = tuple(self.kept)
        if len(kept) == 1:
            return kept[0]
        if self._merged is None or self._merged.companions != kept:
            self._merged = replace(kept[-1], companions=kept)
        return self._merged

    def close(self) -> None:
        """Keep every frame's measures, but the pixels of the last frame alone."""
        self.frames[:-1] = [frame.measured(self.frames[-1].grey) for frame in self.frames[:-1]]

    def hide(self, cover: Cover | None) -> None:
        """Frames whose pixels are gone cannot be measured again, and are dropped."""
        if len(self.frames) > 1 and self.frames[0].grey is self.frames[-1].grey:
            self.frames, self.late = self.frames[-1:], 0
        self.frames = [frame.under(cover) for frame in self.frames]
