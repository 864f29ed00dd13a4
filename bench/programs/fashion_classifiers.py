"""PCA, then neighbours and an SVM, on Fashion-MNIST.

The images are Zalando Research's, from Debian's dataset-fashion-mnist.
"""

import gzip
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC


def load(part):
    folder = Path("/usr/share/datasets/fashion-mnist")
    images = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels / 255, np.frombuffer(labels, np.uint8, offset=8)


(train, train_labels), (test, test_labels) = load("train"), load("t10k")
pca = PCA(50)
train, test = pca.fit_transform(train), pca.transform(test)
for model in (KNeighborsClassifier(), SVC(C=10)):
    print(model.fit(train, train_labels).score(test, test_labels))
