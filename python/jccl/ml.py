"""MLlib's estimators, with the whole optimization in one stage.

Each takes the Params of PySpark's class of that name, and ``ranks``, ``minRanks``, ``maxRanks``, ``checkpointDir``,
``checkpointInterval``, ``maxRestarts``, ``memoryBudget``, ``options`` and ``showProgress``. It returns PySpark's own
model, which loads where JCCL is absent.
"""

from __future__ import annotations

from pyspark.ml import classification, clustering, regression

from jccl._estimator import RankEstimator
from jccl._stage import jvm_class

__all__ = ["KMeans", "LinearRegression", "LinearSVC", "LogisticRegression"]


@jvm_class("io.jccl.ml")
class LogisticRegression(RankEstimator[classification.LogisticRegressionModel], classification.LogisticRegression):
    """MLlib's logistic regression, binomial or multinomial."""


@jvm_class("io.jccl.ml")
class LinearSVC(RankEstimator[classification.LinearSVCModel], classification.LinearSVC):
    """MLlib's linear support vector classifier."""


@jvm_class("io.jccl.ml")
class LinearRegression(RankEstimator[regression.LinearRegressionModel], regression.LinearRegression):
    """MLlib's linear regression. MLlib itself solves the normal equations, which need only one pass."""


@jvm_class("io.jccl.ml")
class KMeans(RankEstimator[clustering.KMeansModel], clustering.KMeans):
    """MLlib's k-means. A seed gives the first centers that it gives in MLlib."""
