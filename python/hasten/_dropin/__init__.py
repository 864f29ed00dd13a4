"""The drop-in layer: scikit-learn keeps its own classes, and we replace methods on them."""
