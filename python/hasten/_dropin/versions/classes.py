"""What differs between versions of scikit-learn in its treatment of classes."""

from hasten._dropin.versions import VERSION

BALANCES_BY_WEIGHT = VERSION >= (1, 7)
