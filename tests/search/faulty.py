"""Toy rigs with one fault each."""

import numpy as np

from tests.search.toy import Toy


class Late(Toy):
    """The camera hands out the frame that it took `held` captures ago."""

    held, queue = 2, None

    def capture(self):
        self.queue = self.queue or [Toy.capture(self) for _ in range(self.held)]
        self.queue.append(super().capture())
        return self.queue.pop(0)


class TwoSurfaces(Toy):
    """A weaker surface, `gap` from the main one, fills the last `columns` of the view."""

    gap, columns = 90, 80

    def light(self):
        light = super().light()
        other = self.blur(self.scene, np.hypot(self.slope * (self.at - self.focus - self.gap), 2))
        light[:, -self.columns :] = other[:, -self.columns :]
        return light


class Dimming(Toy):
    """The lens changes how bright the picture is, over a black level, and never its blur."""

    def light(self):
        return 0.1 + self.blur(self.scene, 3) * np.exp(-self.error / 100)
