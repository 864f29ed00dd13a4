"""One module per estimator, each defining `adapter`."""
