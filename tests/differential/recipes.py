"""What a family says about its estimators: how to draw a case, and how to judge a difference."""

from collections.abc import Callable
from dataclasses import dataclass

BOTH = (True, False)
RECIPES = {}


@dataclass(frozen=True)
class Recipe:
    complete: Callable
    """Takes a draw and a case that has its data, and sets its parameters or arguments."""
    prepare: Callable = lambda draw, X: X
    """Makes values that suit it, such as counts, before they are made awkward."""
    outputs: tuple = (1,)
    most_rows: int = 300
    most_columns: int = 70
    amendments: tuple = ()
    """Differences that the manual states. Each takes a trial, and returns the case for which
    scikit-learn gives the promised answer, or None if it does not apply."""
    judges: tuple = ()
    """Each takes a trial, and returns the differing values that it shows to be as good."""
    last_judges: tuple = ()
    """The same, for what follows from values that the others have passed."""
    is_exact: bool = False
    """No change in the last bit of the input excuses a difference."""
    observe: Callable = lambda values: values
    """Splits or drops the flattened values before they are compared."""


def recipe(names, **options):
    def register(complete):
        RECIPES.update(dict.fromkeys(names.split(), Recipe(complete, **options)))
        return complete

    return register


def called(label):
    """The name under which the summary counts an amendment or a judge."""

    def name(function):
        function.label = label
        return function

    return name
