"""The one source of chance in a case."""

import numpy as np


class Draw(np.random.Generator):
    def __init__(self, *seed):
        super().__init__(np.random.PCG64(seed))

    def pick(self, *choices):
        return choices[self.integers(len(choices))]

    def chance(self, probability):
        return self.random() < probability

    def mostly(self, usual, *others, otherwise=0.25):
        return self.pick(*others) if self.chance(otherwise) else usual

    def some(self, **choices):
        """A value for each of a few of the names."""
        return {name: self.pick(*values) for name, values in choices.items() if self.chance(0.35)}

    def each(self, **choices):
        return {name: self.pick(*values) for name, values in choices.items()}
