"""What all of JCCL's estimators share: the Params of the ranks, and a fit that shows progress and can be cancelled."""

from __future__ import annotations

import time
import uuid
from typing import Any, TypeVar

from pyspark.errors import PySparkException
from pyspark.ml.param import Params, TypeConverters
from pyspark.ml.wrapper import JavaEstimator, JavaTransformer
from pyspark.sql import DataFrame

from jccl._notebook import NotebookDisplay
from jccl._stage import Getter, JvmStage, Setter, new_param

M = TypeVar("M", bound=JavaTransformer)
E = TypeVar("E", bound="RankEstimator[Any]")

_POLL_SECONDS = 0.02
_CANCEL_SECONDS = 30


class RankParams(Params):
    """The Params that say how the ranks of a fit run."""

    ranks = new_param(
        "ranks",
        "the number of ranks (>= 1); if unset, one per partition, but at most the task slots",
        TypeConverters.toInt,
    )
    minRanks = new_param(
        "minRanks", "the fewest ranks (>= 1) with which a fit goes on, if ranks is unset", TypeConverters.toInt
    )
    maxRanks = new_param(
        "maxRanks", "the most ranks (>= 1) to which a fit grows, if ranks is unset", TypeConverters.toInt
    )
    checkpointDir = new_param(
        "checkpointDir", "the Hadoop folder to keep checkpoints in, and to resume from", TypeConverters.toString
    )
    checkpointInterval = new_param(
        "checkpointInterval", "the steps or iterations between checkpoints (>= 1)", TypeConverters.toInt
    )
    maxRestarts = new_param("maxRestarts", "the most restarts (>= 0) after lost executors", TypeConverters.toInt)
    memoryBudget = new_param(
        "memoryBudget", "the bytes of rows (>= 0) that a rank keeps in memory before it spills", TypeConverters.toInt
    )
    options = new_param("options", "JCCL settings for this fit, each as NAME=VALUE", TypeConverters.toListString)
    showProgress = new_param(
        "showProgress", "whether fit shows its progress on standard error", TypeConverters.toBoolean
    )

    getRanks = Getter[int]()
    getMinRanks = Getter[int]()
    getMaxRanks = Getter[int]()
    getCheckpointDir = Getter[str]()
    getCheckpointInterval = Getter[int]()
    getMaxRestarts = Getter[int]()
    getMemoryBudget = Getter[int]()
    getOptions = Getter[list[str]]()
    getShowProgress = Getter[bool]()

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(maxRestarts=3, options=[], showProgress=True)


class RankEstimator(JvmStage, RankParams, JavaEstimator[M]):
    """An estimator that fits on ranks. Its constructor takes any of its Params as keywords."""

    setRanks = Setter[int]()
    setMinRanks = Setter[int]()
    setMaxRanks = Setter[int]()
    setCheckpointDir = Setter[str]()
    setCheckpointInterval = Setter[int]()
    setMaxRestarts = Setter[int]()
    setMemoryBudget = Setter[int]()
    setOptions = Setter[list[str]]()
    setShowProgress = Setter[bool]()

    def __init__(self, **params: Any) -> None:
        super().__init__()
        # In a subclass of one of MLlib's estimators, this replaces the JVM object that PySpark has just made.
        self._java_obj = self._new_jvm_stage()
        self.setParams(**params)

    def setParams(self: E, **params: Any) -> E:
        """Sets any of the Params by keyword, and returns the estimator."""
        for name in params:
            if not self.hasParam(name):
                raise TypeError(f"{type(self).__name__} has no Param {name!r}")
        return self._set(**params)

    def _fit(self, dataset: DataFrame) -> M:
        # Under Spark Connect, PySpark keeps a class's name in place of the JVM's object.
        if not isinstance(self._java_obj, str):
            return super()._fit(dataset)
        session = dataset.sparkSession
        tag = f"jccl-{uuid.uuid4()}"
        session.addTag(tag)
        try:
            return super()._fit(dataset)
        except KeyboardInterrupt:
            session.interruptTag(tag)
            raise
        except PySparkException as e:
            if f"Unsupported ML operator, found {self._jvm_class_name}" not in str(e):
                raise
            raise RuntimeError(
                f"The Spark Connect server lacks the class {self._jvm_class_name}."
                ' Start it with --jars "$(python -m jccl)".'
            ) from e
        finally:
            session.removeTag(tag)

    def _fit_java(self, dataset: DataFrame) -> Any:
        """Python sleeps while a thread of the JVM fits, since an interrupt within a call would not reach the JVM."""
        self._transfer_params_to_java()
        display = NotebookDisplay.open(type(self).__name__) if self.getShowProgress() else None
        fit = self._new_java_obj(
            "io.jccl.ml.internal.cluster.BackgroundFit", self._java_obj, dataset._jdf, display is not None
        )
        try:
            fit.start()
            while not fit.hasEnded():
                time.sleep(_POLL_SECONDS)
                if display:
                    display.update(fit)
            model = fit.model()
        except BaseException:
            _cancel(fit)
            if display:
                display.end(fit, "stopped")
            raise
        if display:
            display.end(fit, "done", self._report_page(model))
        return model

    def _report_page(self, java_model: Any) -> str | None:
        """Returns the HTML page that a notebook shows after a fit, if there is one."""
        return None


def _cancel(fit: Any) -> None:
    """Waits for the fit's end, so that the next one finds its task slots free."""
    fit.cancel()
    deadline = time.monotonic() + _CANCEL_SECONDS
    while not fit.hasEnded() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
