"""Data that needs no download: scikit-learn's photographs, and tables from fixed seeds."""

import numpy as np
import scipy.sparse as sp


def patches(rows, side, dtype=np.float32):
    """Square colour patches of the two photographs."""
    from sklearn.datasets import load_sample_images
    from sklearn.feature_extraction.image import extract_patches_2d

    photographs = load_sample_images().images
    cut = [
        extract_patches_2d(p, (side, side), max_patches=rows // 2, random_state=0)
        for p in photographs
    ]
    return np.stack(cut, axis=1).reshape(rows, -1).astype(dtype) / 255


def correlated(rows, columns, dtype=np.float64):
    """Normal values, each column mixed with the one before it."""
    random, X = np.random.default_rng(0), np.empty((rows, columns), dtype)
    for part in np.array_split(X, 1 + X.size // 10**6):  # So as to need no more memory than X.
        values = random.standard_normal(part.shape, np.float32)
        values[:, 1:] += 0.5 * values[:, :-1]
        part[:] = values
    return X


def counts(rows, columns, per_row):
    """Sparse word counts, with frequencies after Zipf's law."""
    words = (columns ** np.random.default_rng(0).random(rows * per_row)).astype(np.int32) - 1
    documents = np.arange(rows, dtype=np.int32).repeat(per_row)
    return sp.csr_matrix((np.ones(len(words)), (documents, words)), (rows, columns))


def responses(X):
    """A noisy function of every fifth column."""
    random = np.random.default_rng(1)
    y = X @ (random.normal(size=X.shape[1]) * (np.arange(X.shape[1]) % 5 == 4)).astype(X.dtype)
    return (y / y.std() + random.normal(size=len(y)) / 2).astype(X.dtype)


def classes(X, count):
    """Equally large ranges of the responses."""
    return responses(X).argsort().argsort() * count // X.shape[0]
