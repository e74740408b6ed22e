"""The linear algebra under the classifiers."""
