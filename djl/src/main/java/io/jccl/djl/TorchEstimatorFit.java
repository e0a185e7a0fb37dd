package io.jccl.djl;

import static java.util.Objects.requireNonNull;

import io.jccl.djl.internal.ml.TorchModelFile;
import io.jccl.djl.internal.ml.TorchProbe;
import io.jccl.djl.internal.network.OpenNetwork;
import io.jccl.djl.internal.network.StoredNetwork;
import io.jccl.djl.internal.replica.LossFunction;
import io.jccl.ml.internal.estimator.EstimatorFit;
import java.util.List;
import org.apache.spark.ml.PredictorParams;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The part of both estimators' work that depends on PyTorch.
 *
 * @param regressionLoss the name of a regressor's loss, or null for a classifier
 */
record TorchEstimatorFit<E extends TorchEstimator<E> & PredictorParams>(
    E params, @Nullable String regressionLoss) {
  static final List<LossFunction> REGRESSION_LOSSES =
      List.of(LossFunction.MSE_LOSS, LossFunction.L1_LOSS, LossFunction.HUBER_LOSS);

  static void setDefaults(TorchParams params) {
    EstimatorFit.setDefaults(params);
    params.setDefault(params.optimizer(), "adam");
    params.setDefault(params.learningRate(), 0.001);
  }

  static @Nullable TorchModelFile initialFileOf(TorchEstimator<?> params) {
    return params.isSet(params.initialNetwork())
        ? (TorchModelFile) params.getOrDefault(params.initialNetwork()).get(0)
        : null;
  }

  private EstimatorFit<E> common() {
    return new EstimatorFit<>(params, regressionLoss == null);
  }

  void check(StructType schema) {
    if (initialFileOf(params) == null) {
      throw new IllegalArgumentException("There is no network to train: call setNetwork first");
    }
    if (regressionLoss != null && !REGRESSION_LOSSES.contains(LossFunction.named(regressionLoss))) {
      throw new IllegalArgumentException(
          "A regressor's loss is one of %s, but not %s"
              .formatted(REGRESSION_LOSSES, regressionLoss));
    }
    trainer();
    common().check(schema);
  }

  TorchModelContents fit(Dataset<Row> data) {
    StoredNetwork network = requireNonNull(initialFileOf(params)).network();
    int outputs;
    try (OpenNetwork open = network.open()) {
      outputs = common().countOutputs(TorchProbe.forScoring(open), data);
    }
    TorchTrainer trainer = trainer().loss(lossFor(outputs));
    TorchFit fit = trainer.fit(new TorchNetwork(network), common().split(data, outputs, trainer));
    var file = new TorchModelFile(fit.network().stored(), fit.summary().features(), outputs);
    return TorchModelContents.of(file, regressionLoss == null, fit.summary());
  }

  private String lossFor(int outputs) {
    if (regressionLoss == null) {
      return String.valueOf(
          outputs == 1
              ? LossFunction.BINARY_CROSS_ENTROPY_WITH_LOGITS
              : LossFunction.CROSS_ENTROPY);
    }
    if (outputs > 1) {
      throw new IllegalArgumentException(
          "A regressor needs one output, but the network has %d. For several targets, use TorchTrainer."
              .formatted(outputs));
    }
    return regressionLoss;
  }

  /** Throws IllegalArgumentException if the Params do not go together. */
  private TorchTrainer trainer() {
    var optimizer = TorchOptimizer.named(params.getOptimizer(), params.getLearningRate());
    if (params.isDefined(params.momentum())) {
      optimizer.momentum(params.getMomentum());
    }
    if (params.isDefined(params.weightDecay())) {
      optimizer.weightDecay(params.getWeightDecay());
    }
    if (params.isDefined(params.maxGradientNorm())) {
      optimizer.clipNorm(params.getMaxGradientNorm());
    }
    TorchTrainer trainer = new TorchTrainer().optimizer(optimizer);
    common().configure(trainer);
    if (params.isDefined(params.progressListeners())) {
      var listeners = params.getOrDefault(params.progressListeners());
      trainer.onProgress(progress -> listeners.forEach(each -> each.accept(progress)));
    }
    return trainer;
  }
}
