package io.jccl.dl4j;

import static org.apache.spark.ml.param.ParamValidators.gt;

import io.jccl.ml.TrainingParams;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.Param;

/** The Params of DL4J's estimators and models: those of every framework, and the network's own. */
public sealed interface Dl4jParams extends TrainingParams permits Dl4jEstimator, Dl4jModel {
  default Param<String> configuration() {
    return new Param<>(this, "configuration", "the network's configuration, as DL4J's JSON");
  }

  default String getConfiguration() {
    return getOrDefault(configuration());
  }

  default DoubleParam learningRate() {
    return new DoubleParam(
        this,
        "learningRate",
        "the learning rate of every layer (> 0), in place of the configuration's",
        gt(0));
  }

  default double getLearningRate() {
    return (double) getOrDefault(learningRate());
  }
}
