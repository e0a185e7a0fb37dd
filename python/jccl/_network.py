"""What the estimators and models of both deep learning frameworks share."""

from __future__ import annotations

from typing import Any, TypeVar

from pyspark.ml.classification import _JavaProbabilisticClassificationModel, _JavaProbabilisticClassifier
from pyspark.ml.linalg import Vector
from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import HasWeightCol
from pyspark.ml.regression import _JavaRegressionModel, _JavaRegressor
from pyspark.ml.util import JavaMLWritable
from pyspark.ml.wrapper import JavaModel

from jccl._estimator import RankEstimator, RankParams
from jccl._report import TrainingReport, report_of
from jccl._stage import Getter, JvmStage, Setter, new_param

M = TypeVar("M", bound="NetworkModel")
CM = TypeVar("CM", bound="NetworkClassificationModel")
RM = TypeVar("RM", bound="NetworkRegressionModel")


class TrainingParams(RankParams, HasWeightCol):
    """The Params that the estimators of both frameworks have, and that their models keep."""

    featuresCols = new_param(
        "featuresCols",
        "a column for each of the network's inputs, in place of featuresCol",
        TypeConverters.toListString,
    )
    inputNames = new_param(
        "inputNames",
        "the input that each of featuresCols is for; if none, they are in order",
        TypeConverters.toListString,
    )
    labelCols = new_param(
        "labelCols", "a column for each of the network's outputs, in place of labelCol", TypeConverters.toListString
    )
    outputNames = new_param(
        "outputNames",
        "the output that each of labelCols is for; if none, they are in order",
        TypeConverters.toListString,
    )
    inputShape = new_param(
        "inputShape", "the shape of one row's features, such as channels, height, width", TypeConverters.toListInt
    )
    validationIndicatorCol = new_param(
        "validationIndicatorCol",
        "the boolean column that is true for rows to validate on, and false for rows to train on",
        TypeConverters.toString,
    )
    epochs = new_param("epochs", "the most passes over the data (>= 1)", TypeConverters.toInt)
    batchSize = new_param("batchSize", "the rows in each rank's batch (>= 1)", TypeConverters.toInt)
    batchesPerStep = new_param(
        "batchesPerStep", "the batches whose gradients add up to one step (>= 1)", TypeConverters.toInt
    )
    shuffle = new_param(
        "shuffle", "whether rows are spread at random, and reordered for every epoch", TypeConverters.toBoolean
    )
    seed = new_param(
        "seed",
        "the seed of row order and dropout, and of the first weights if the configuration has no seed",
        TypeConverters.toInt,
    )
    patience = new_param(
        "patience",
        "stop after this many epochs (>= 1) with no better validation loss; if unset, never",
        TypeConverters.toInt,
    )
    minImprovement = new_param(
        "minImprovement", "how much lower (>= 0) a validation loss must be to count as better", TypeConverters.toFloat
    )
    maxSkippedSteps = new_param(
        "maxSkippedSteps", "the most steps (>= 0) to skip for a gradient that is not finite", TypeConverters.toInt
    )
    overlap = new_param(
        "overlap", "whether gradients travel during backpropagation; if unset, JCCL chooses", TypeConverters.toBoolean
    )
    shardUpdater = new_param(
        "shardUpdater",
        "whether each rank updates one part of the weights; if unset, JCCL chooses",
        TypeConverters.toBoolean,
    )
    syncBatchNorm = new_param(
        "syncBatchNorm",
        "whether BatchNorm takes the rows of all ranks; if unset, wherever the framework can",
        TypeConverters.toBoolean,
    )
    sparseEmbeddings = new_param(
        "sparseEmbeddings",
        "whether only an embedding's used rows travel; if unset, JCCL chooses",
        TypeConverters.toBoolean,
    )
    compression = new_param(
        "compression",
        "the type in which gradients travel: float16, bfloat16 or, for no compression, float32",
        TypeConverters.toString,
    )
    predictionBatchSize = new_param(
        "predictionBatchSize", "the most rows that transform gives the network at a time (>= 1)", TypeConverters.toInt
    )

    getFeaturesCols = Getter[list[str]]()
    getInputNames = Getter[list[str]]()
    getLabelCols = Getter[list[str]]()
    getOutputNames = Getter[list[str]]()
    getInputShape = Getter[list[int]]()
    getValidationIndicatorCol = Getter[str]()
    getEpochs = Getter[int]()
    getBatchSize = Getter[int]()
    getBatchesPerStep = Getter[int]()
    getShuffle = Getter[bool]()
    getSeed = Getter[int]()
    getPatience = Getter[int]()
    getMinImprovement = Getter[float]()
    getMaxSkippedSteps = Getter[int]()
    getOverlap = Getter[bool]()
    getShardUpdater = Getter[bool]()
    getSyncBatchNorm = Getter[bool]()
    getSparseEmbeddings = Getter[bool]()
    getCompression = Getter[str]()
    getPredictionBatchSize = Getter[int]()

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(
            inputShape=[],
            epochs=1,
            batchSize=32,
            batchesPerStep=1,
            shuffle=True,
            minImprovement=0.0,
            maxSkippedSteps=0,
            compression="float32",
            predictionBatchSize=256,
        )


class NetworkEstimator(RankEstimator[M], TrainingParams, JavaMLWritable):
    """An estimator that trains a network."""

    setFeaturesCols = Setter[list[str]]()
    setInputNames = Setter[list[str]]()
    setLabelCols = Setter[list[str]]()
    setOutputNames = Setter[list[str]]()
    setInputShape = Setter[list[int]]()
    setValidationIndicatorCol = Setter[str]()
    setEpochs = Setter[int]()
    setBatchSize = Setter[int]()
    setBatchesPerStep = Setter[int]()
    setShuffle = Setter[bool]()
    setSeed = Setter[int]()
    setPatience = Setter[int]()
    setMinImprovement = Setter[float]()
    setMaxSkippedSteps = Setter[int]()
    setOverlap = Setter[bool]()
    setShardUpdater = Setter[bool]()
    setSyncBatchNorm = Setter[bool]()
    setSparseEmbeddings = Setter[bool]()
    setCompression = Setter[str]()
    setPredictionBatchSize = Setter[int]()
    setWeightCol = Setter[str]()

    def _report_page(self, java_model: Any) -> str:
        return str(java_model.summary().toHtml())


class NetworkClassifier(NetworkEstimator[CM], _JavaProbabilisticClassifier[CM]):
    regressionCols = new_param(
        "regressionCols", "those of labelCols that hold targets, and not classes", TypeConverters.toListString
    )

    getRegressionCols = Getter[list[str]]()
    setRegressionCols = Setter[list[str]]()


class NetworkRegressor(NetworkEstimator[RM], _JavaRegressor[RM]):
    pass


class NetworkModel(JvmStage, JavaModel, TrainingParams, JavaMLWritable):
    """A trained network, whose weights stay in the JVM."""

    setFeaturesCols = Setter[list[str]]()
    setInputNames = Setter[list[str]]()
    setPredictionBatchSize = Setter[int]()

    def _local_jvm_model(self, method: str) -> Any:
        """Returns the JVM's model. It raises under Spark Connect, which allows only the methods of MLlib's models."""
        if not self._is_local():
            raise NotImplementedError(f"Spark Connect does not let a client call {method} of this model")
        return self._java_obj

    def _is_local(self) -> bool:
        return type(self._java_obj).__module__.startswith("py4j")

    @property
    def hasSummary(self) -> bool:
        """Is false for a loaded model, since a summary is not saved, and under Spark Connect."""
        return self._is_local() and bool(self._call_java("hasSummary"))

    @property
    def summary(self) -> TrainingReport:
        """Says how training went."""
        return report_of(self._local_jvm_model("summary").summary())


class NetworkClassificationModel(NetworkModel, _JavaProbabilisticClassificationModel[Vector]):
    pass


class NetworkRegressionModel(NetworkModel, _JavaRegressionModel[Vector]):
    pass
