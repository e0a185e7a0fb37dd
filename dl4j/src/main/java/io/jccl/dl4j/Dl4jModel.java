package io.jccl.dl4j;

import org.apache.spark.ml.util.MLWritable;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;

/** What both estimators' models offer beyond Spark's own methods. */
public sealed interface Dl4jModel extends Dl4jParams, MLWritable
    permits Dl4jClassificationModel, Dl4jRegressionModel {

  /**
   * Returns a new copy of the trained network, without updater state. It needs neither Spark nor
   * JCCL.
   *
   * @throws IllegalStateException if the network is a graph
   */
  MultiLayerNetwork multiLayerNetwork();

  /** As {@link #multiLayerNetwork}, for a model that was trained as a graph. */
  ComputationGraph computationGraph();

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
  TrainingSummary summary();
}
