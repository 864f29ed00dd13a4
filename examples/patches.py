"""Learns a visual vocabulary from two photographs: scale, PCA and KMeans on 8 by 8 patches.

An ordinary scikit-learn program. Compare:

    python examples/patches.py
    python -m hasten --report examples/patches.py
"""

import sys
import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_images
from sklearn.decomposition import PCA
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

photographs = load_sample_images().images
X = np.vstack([extract_patches_2d(photo, (8, 8)).reshape(-1, 192) for photo in photographs]) / 255

start = time.perf_counter()
model = make_pipeline(StandardScaler(), PCA(24), KMeans(64, max_iter=100, random_state=0))
labels = model.fit_predict(X)
seconds = time.perf_counter() - start

scaler, pca, kmeans = model
print(f"{len(X):,} patches in {seconds:.2f} s")
print(f"variance kept {pca.explained_variance_ratio_.sum():.8f}, inertia {kmeans.inertia_:.9g}")
if len(sys.argv) > 1:
    words = scaler.inverse_transform(pca.inverse_transform(kmeans.cluster_centers_))
    np.savez(
        sys.argv[1],
        seconds=seconds,
        labels=labels,
        words=words,
        components=pca.components_,
        inertia=kmeans.inertia_,
    )
