"""Accelerated copies of `sklearn.model_selection`'s functions, which need no patch."""

from hasten._dropin.functions import twin

__all__ = ["train_test_split"]

train_test_split = twin("train_test_split")
