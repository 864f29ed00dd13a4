"""What differs between versions in the support vector machines."""

import warnings
from typing import Any

from hasten._dropin.versions import VERSION
from hasten._fallback import outside_level


def settle_probability(svm: Any) -> bool:
    """Whether it fits probabilities. From 1.9 on, the parameter is deprecated."""
    is_given = getattr(svm, "probability", "deprecated") != "deprecated"
    wanted = svm.probability if is_given else False
    if VERSION >= (1, 9):
        svm._effective_probability = wanted
    if VERSION >= (1, 9) and is_given and svm._impl.endswith("svc"):
        message = (
            "The `probability` parameter was deprecated in 1.9 and will be removed in version 1.11."
            " Use `CalibratedClassifierCV(SVC(), ensemble=False)` instead of "
            "`SVC(probability=True)`"
        )
        warnings.warn(message, FutureWarning, outside_level())
    return bool(wanted)
