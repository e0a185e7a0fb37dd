package io.jccl.djl;

import io.jccl.djl.internal.ml.TorchModelFile;
import io.jccl.djl.internal.ml.TorchProbe;
import io.jccl.djl.internal.network.OpenNetwork;
import io.jccl.djl.internal.network.StoredNetwork;
import io.jccl.djl.internal.replica.LossFunction;
import io.jccl.djl.internal.replica.Losses;
import io.jccl.ml.internal.estimator.EstimatorFit;
import io.jccl.ml.internal.stage.StageFolder;
import io.jccl.ml.internal.transform.Head;
import io.jccl.ml.internal.transform.ModelSignature;
import java.util.List;
import org.apache.spark.ml.PredictorParams;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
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

  static <E extends TorchEstimator<E>> MLReader<E> reader() {
    return StageFolder.<E, TorchModelFile>estimatorReader(
        TorchEstimatorFit::hasNetwork,
        TorchModelFile::read,
        (estimator, file) -> {
          if (estimator.isSet(estimator.torchScript())) {
            estimator.setTorchScript(TorchScriptParam.encode(file.network()));
          } else {
            estimator.set(estimator.initialNetwork(), List.of(file));
          }
        });
  }

  private static boolean hasNetwork(TorchEstimator<?> params) {
    return params.isSet(params.torchScript()) || params.isSet(params.initialNetwork());
  }

  private static void requireNetwork(TorchEstimator<?> params) {
    if (!hasNetwork(params)) {
      throw new IllegalArgumentException("There is no network to train: call setNetwork first");
    }
  }

  /** The metadata gets an empty torchScript, which tells the reader to fill it from the file. */
  static MLWriter writer(TorchEstimator<?> params) {
    Params saved = params.copy(ParamMap.empty());
    if (params.isSet(params.torchScript())) {
      saved.set(params.torchScript(), "");
    }
    return StageFolder.writer(
        saved,
        hasNetwork(params) ? new TorchModelFile(networkOf(params), ModelSignature.UNKNOWN) : null);
  }

  static StoredNetwork networkOf(TorchEstimator<?> params) {
    requireNetwork(params);
    return params.isSet(params.torchScript())
        ? TorchScriptParam.decode(params.getTorchScript())
        : ((TorchModelFile) params.getOrDefault(params.initialNetwork()).get(0)).network();
  }

  StructType transformSchema(StructType schema) {
    requireNetwork(params);
    if (regressionLoss != null && !REGRESSION_LOSSES.contains(LossFunction.named(regressionLoss))) {
      throw new IllegalArgumentException(
          "A regressor's loss is one of %s, but not %s"
              .formatted(REGRESSION_LOSSES, regressionLoss));
    }
    // Building the trainer checks the Params, so that a pipeline fails before it reads a row.
    trainer();
    return new EstimatorFit<>(params).transformSchema(schema);
  }

  TorchModelContents fit(Dataset<Row> data) {
    var common = new EstimatorFit<>(params);
    LossFunction ofTargets =
        regressionLoss == null ? LossFunction.MSE_LOSS : LossFunction.named(regressionLoss);
    TorchTrainer trainer = trainer().losses(new Losses(List.of(ofTargets), common.classLabels()));
    Dataset<Row> rows =
        common.prepare(data, trainer, heads -> heads.forEach(Head::requireOutputForEachTarget));
    TorchFit fit = trainer.fit(new TorchNetwork(networkOf(params)), rows);
    var file = new TorchModelFile(fit.network().stored(), common.signatureAfter(fit.summary()));
    return TorchModelContents.of(file, regressionLoss == null, fit.summary());
  }

  TorchModelContents withoutTraining(Dataset<Row> example) {
    StoredNetwork network = networkOf(params);
    try (OpenNetwork open = network.open()) {
      ModelSignature signature =
          new EstimatorFit<>(params).signatureOf(TorchProbe.forScoring(open), example);
      return TorchModelContents.of(
          new TorchModelFile(network, signature), regressionLoss == null, null);
    }
  }

  /** Returns a trainer with these Params, and throws IllegalArgumentException if they conflict. */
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
    new EstimatorFit<>(params).configure(trainer);
    if (params.isDefined(params.truncatedBptt())) {
      trainer.truncatedBptt(params.getTruncatedBptt());
    }
    if (params.isDefined(params.progressListeners())) {
      var listeners = params.getOrDefault(params.progressListeners());
      trainer.onProgress(progress -> listeners.forEach(each -> each.accept(progress)));
    }
    return trainer;
  }
}
