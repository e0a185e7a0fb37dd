package io.jccl.dl4j;

import io.jccl.dl4j.internal.ml.NetworkFile;
import io.jccl.dl4j.internal.ml.NetworkProbe;
import io.jccl.dl4j.internal.ml.PredictionTask;
import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.ml.internal.estimator.EstimatorFit;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.ml.PredictorParams;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;

/** The part of both estimators' work that depends on DL4J. */
record NetworkFit<E extends Dl4jEstimator<E> & PredictorParams>(E params, PredictionTask task) {
  private EstimatorFit<E> common() {
    return new EstimatorFit<>(params, task == PredictionTask.CLASSIFICATION);
  }

  void check(StructType schema) {
    if (!params.isDefined(params.configuration())) {
      throw new IllegalArgumentException("There is no network to train: call setNetwork first");
    }
    common().check(schema);
  }

  ModelContents fit(Dataset<Row> data) {
    Network network = new StartingNetwork(params).build();
    int outputs = countOutputs(network, data);
    // This throws if the network's outputs do not suit the task, before any time is spent on
    // training.
    task.meaningOf(network, outputs);
    Dl4jTrainer trainer = trainer();
    TrainingSummary summary = trainer.fit(network, common().split(data, outputs, trainer));
    return ModelContents.of(NetworkFile.of(network, summary.features(), outputs), task, summary);
  }

  /** Only an OutputLayer states its width. Any other is found by running the network. */
  private int countOutputs(Network network, Dataset<Row> data) {
    Layer last = network.outputLayer();
    return last != null && Layers.configurationOf(last) instanceof OutputLayer output
        ? Math.toIntExact(output.getNOut())
        : common().countOutputs(new NetworkProbe(network), data);
  }

  Dl4jTrainer trainer() {
    var trainer = new Dl4jTrainer();
    common().configure(trainer);
    if (params.isDefined(params.progressListeners())) {
      List<Consumer<Progress>> listeners = params.getOrDefault(params.progressListeners());
      trainer.onProgress(progress -> listeners.forEach(each -> each.accept(progress)));
    }
    return trainer;
  }
}
