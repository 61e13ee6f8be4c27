"""The classifiers that need no iterations: `lda`, `qda`, `naive_bayes` and `knn`."""
