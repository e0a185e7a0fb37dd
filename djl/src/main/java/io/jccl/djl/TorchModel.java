package io.jccl.djl;

import io.jccl.training.TrainingReport;
import org.apache.spark.ml.util.MLWritable;

/** What both estimators' models offer beyond Spark's own methods. */
public sealed interface TorchModel extends TorchParams, MLWritable
    permits TorchClassificationModel, TorchRegressionModel {

  /** Returns the trained network, to save for Python or to train further. */
  TorchNetwork network();

  /**
   * Returns whether this model comes straight from a fit. As with Spark's own models, a summary is
   * not saved, and a model that was made from a network never had one.
   */
  boolean hasSummary();

  /**
   * Returns how training went.
   *
   * @throws IllegalStateException unless {@link #hasSummary}
   */
  TrainingReport summary();
}
