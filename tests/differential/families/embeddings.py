"""t-SNE. Most cases take small steps, since at the usual rate any two descents part."""

from dataclasses import replace

import numpy as np
from recipes import called, recipe
from sklearn.manifold import _t_sne as stock
from trials import nudged, within_spread

from families.decompositions import where_arpack_fails
from families.distances import draw_metric
from families.plain_search import searching_plainly

_DESCEND = stock._gradient_descent
_ROUNDING = np.finfo(np.float32).eps


def _rounding_in_float32(case, draw):
    """Attraction and repulsion nearly cancel, and each is about as large as the places."""

    def descend(objective, start, *args, **kwargs):
        def rounded(places, *args, **kwargs):
            error, gradient = objective(places, *args, **kwargs)
            noise = draw.uniform(-_ROUNDING, _ROUNDING, len(places) + 1)
            size = max(np.abs(places).max(), np.abs(gradient).max())
            gradient += noise[1:] * size
            return error + type(error)(noise[0] * (1 + abs(error))), gradient

        return _DESCEND(rounded, start, *args, **kwargs)

    patches = (*case.stock_patches, (stock, "_gradient_descent", descend))
    return replace(nudged(case, draw), stock_patches=patches)


@called("rounding: within scikit-learn's own spread")
def _within_descents_spread(trial, names):
    return within_spread(trial, names, _rounding_in_float32)


@recipe(
    "TSNE",
    most_rows=21,
    is_exact=True,
    amendments=(searching_plainly,),
    judges=(
        where_arpack_fails,
        _within_descents_spread,
    ),
)
def tsne(draw, case):
    count = draw.pick(1, 2, 2, 3)
    case.parameters = (
        {"n_components": count, "max_iter": draw.pick(250, 260)}
        | draw.each(perplexity=[1.5, 4, 7], learning_rate=["auto", 1e-2, 1e-3, 1e-3])
        | draw.each(init=["pca", "random", draw.normal(size=(case.shape[0], count))])
        | draw_metric(draw, case, takes_power=False)
        | draw.some(
            method=["exact"], angle=[0, 0.8], early_exaggeration=[1, 4], min_grad_norm=[0.1]
        )
    )
