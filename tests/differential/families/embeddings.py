"""t-SNE. Most cases take small steps, since at the usual rate any two descents part."""

from dataclasses import replace
from functools import partial

import numpy as np
from judges import nudged, within_spread
from recipes import called, recipe
from scipy.spatial.distance import pdist
from sklearn.manifold import _t_sne as stock

from families.decompositions import where_arpack_fails
from families.distances import draw_metric
from families.plain_search import plainly, searching_plainly, with_true_cosines

_DESCEND = stock._gradient_descent
_CALIBRATE = stock._utils._binary_search_perplexity
_ROUNDING = np.finfo(np.float32).eps


def _rounding_in_float32(case, draw):
    """Of the places, and of attraction and repulsion, which are as large and nearly cancel.

    Barnes and Hut's tree also resolves places only to 1e-6.
    """
    resolution = 0 if case.parameters.get("method") == "exact" else 1e-6

    def descend(objective, start, *args, **kwargs):
        def rounded(places, *args, **kwargs):
            places += places * draw.uniform(-_ROUNDING, _ROUNDING, len(places))
            blur = draw.uniform(-resolution, resolution, len(places)).astype(places.dtype)
            error, gradient = objective(places + blur, *args, **kwargs)
            noise = draw.uniform(-_ROUNDING, _ROUNDING, len(places) + 1)
            size = max(np.abs(places).max(), np.abs(gradient).max())
            gradient += noise[1:] * size
            return error + type(error)(noise[0] * (1 + abs(error))), gradient

        return _DESCEND(rounded, start, *args, **kwargs)

    def calibrate(squares, *args):
        """The search ends within 1e-5 of the entropy, or where the weights of ties underflow."""
        factors = 1 + draw.integers(-4, 5, (len(squares), 1)) * draw.pick(_ROUNDING, 1e-6)
        if case.parameters.get("metric") == "cosine":  # Of parallel rows, it is zero or rounding.
            squares = squares + (draw.integers(3, size=squares.shape) * 2.0**-53) ** 2
        return _CALIBRATE((squares * factors).astype(np.float32), *args)

    patches = (
        (stock, "_gradient_descent", descend),
        (stock._utils, "_binary_search_perplexity", calibrate),
    )
    earlier = case.stock_patches + plainly(case, draw).stock_patches
    return replace(nudged(case, draw), stock_patches=earlier + patches)


@called("documented: precomputed distances are never overwritten")
def _on_a_copy(trial):
    if "read-only" not in (trial.stock.error or ""):
        return None
    patch = stock, "validate_data", partial(stock.validate_data, copy=True)
    return replace(trial.case, stock_patches=(*trial.case.stock_patches, patch))


@called("documented: places within 1e-6 count as one")
def _where_places_coincide(trial, names):
    """Which of them do changes the forces outright, so only the divergences can be compared."""
    if names - {"embedding_", "result", "kl_divergence_"} or trial.ours.model.method == "exact":
        return set()
    ours, theirs = trial.ours.model, trial.stock.model
    gaps = (pdist(model.embedding_, "chebyshev").min() for model in (ours, theirs))
    is_as_good = (
        "kl_divergence_" not in names or ours.kl_divergence_ <= 1.02 * theirs.kl_divergence_
    )
    return names if min(gaps) <= 1e-6 and is_as_good else set()


@called("rounding: within scikit-learn's own spread")
def _within_descents_spread(trial, names):
    return within_spread(trial, names, _rounding_in_float32)


@recipe(
    "TSNE",
    most_rows=21,
    is_exact=True,
    amendments=(searching_plainly, with_true_cosines, _on_a_copy),
    judges=(
        where_arpack_fails,
        _within_descents_spread,
        _where_places_coincide,
    ),
)
def tsne(draw, case):
    count = draw.pick(1, 2, 2, 3)
    case.parameters = (
        {"n_components": count, "max_iter": draw.pick(250, 260)}
        | {"min_grad_norm": draw.mostly(1e3, 1e-7, 1e-3)}
        | draw.each(perplexity=[1.5, 4, 7], learning_rate=["auto", 1e-2, 1e-3, 1e-3])
        | draw.each(init=["pca", "random", draw.normal(size=(case.shape[0], count))])
        | draw_metric(draw, case, takes_power=False)
        | draw.some(
            method=["exact"], angle=[0, 0.8], early_exaggeration=[1, 4], n_iter_without_progress=[1]
        )
    )
