"""The scikit-learn estimators: one thin file for each."""
