"""The scikit-learn estimators. Their parameters are the fields of their settings."""
