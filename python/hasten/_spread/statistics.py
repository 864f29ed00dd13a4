from sklearn.base import BaseEstimator

from hasten import native
from hasten._record import ActiveCall
from hasten._spread.source import Source
from hasten._spread.survey import Rules, survey


def summarize(source: Source) -> native.Summary:
    with ActiveCall(None, "stats", "summarize"):
        rules = Rules(BaseEstimator(), allows_nan=True, takes_negative_weights=True)
        X, _, weights = survey(source, rules)
        found = native.summarize(X, weights)
        source.finish_pass()
        return found


def covariance(source: Source, ddof: float) -> native.Covariance:
    source.ranks.require_same({"ddof": ddof})
    with ActiveCall(None, "stats", "covariance"):
        X = survey(source, Rules(BaseEstimator(), takes_weights=False)).X
        found = native.covariance(X, ddof=ddof)
        source.finish_pass()
        return found
