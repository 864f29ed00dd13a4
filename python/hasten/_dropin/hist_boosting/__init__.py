"""What the adapters of the two HistGradientBoosting estimators share."""
