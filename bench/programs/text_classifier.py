"""Three classifiers of documents, from word counts that follow Zipf's law and their topic."""

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

documents, vocabulary, length = 30_000, 15_000, 80
random = np.random.default_rng(0)
topics = random.integers(8, size=documents)
words = (vocabulary ** random.random((documents, length))).astype(np.int32) - 1
words[:, :6] = (words[:, :6] + 37 * topics[:, None]) % vocabulary
rows = np.arange(documents, dtype=np.int32).repeat(length)
counts = sp.csr_matrix((np.ones(words.size, np.int64), (rows, words.ravel())))

for model in (MultinomialNB(), LinearSVC(), LogisticRegression(max_iter=300)):
    print(cross_val_score(make_pipeline(TfidfTransformer(), model), counts, topics, cv=3).mean())
