"""Naive Bayes classifiers (chapter 4). The functions are the steps that the chapter shows."""

from mlbook.naive_bayes._base import log_posterior
from mlbook.naive_bayes._categorical import CategoricalNB
from mlbook.naive_bayes._counts import BernoulliNB, MultinomialNB
from mlbook.naive_bayes._discrete import smooth
from mlbook.naive_bayes._gaussian import GaussianNB, update_moments
from mlbook.naive_bayes._matrix import add_sparse_rows

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "GaussianNB",
    "MultinomialNB",
    "add_sparse_rows",
    "log_posterior",
    "smooth",
    "update_moments",
]
