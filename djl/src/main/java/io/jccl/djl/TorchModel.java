package io.jccl.djl;

import io.jccl.training.TrainingReport;
import org.apache.spark.ml.util.MLWritable;

/** What both estimators' models offer beyond Spark's own methods. */
public sealed interface TorchModel extends TorchParams, MLWritable
    permits TorchClassificationModel, TorchRegressionModel {

  /** Returns the trained network, to save for Python or to train further. */
  TorchNetwork network();

  /** Returns false for a loaded model: as with Spark's own models, a summary is not saved. */
  boolean hasSummary();

  /**
   * Returns how training went.
   *
   * @throws IllegalStateException unless {@link #hasSummary}
   */
  TrainingReport summary();
}
