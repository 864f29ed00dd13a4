"""Serves the tree models of XGBoost, LightGBM, CatBoost, scikit-learn, Treelite and Hasten.

`load` gives a model that scores each row as the library that trained it does, or says why not.
"""

from hasten._public import publish as _publish
from hasten.trees._loading import load
from hasten.trees._model import Model

__all__ = ["Model", "load"]

_publish(globals())
