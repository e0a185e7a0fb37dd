package io.jccl.djl;

import io.jccl.djl.internal.ml.TorchModelFile;
import io.jccl.ml.NetworkRegressionModel;
import io.jccl.ml.internal.estimator.EstimatorFit;
import io.jccl.ml.internal.stage.EarlyUid;
import io.jccl.ml.internal.stage.StageFolder;
import io.jccl.training.TrainingReport;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/** The model that a {@link TorchRegressor} fits. */
public final class TorchRegressionModel extends NetworkRegressionModel<TorchRegressionModel>
    implements TorchModel {
  private static final long serialVersionUID = 1;

  private final TorchModelContents contents;

  /**
   * Internal to Spark Connect, whose list of models needs this constructor and never calls it. It
   * always throws.
   */
  public TorchRegressionModel() {
    this(new EarlyUid(""), StageFolder.refuseEmptyModel());
  }

  TorchRegressionModel(EarlyUid uid, TorchModelContents contents) {
    super(uid, contents.inference());
    this.contents = contents;
    TorchEstimatorFit.setDefaults(this);
  }

  /**
   * Makes a model of a network that was trained anywhere. {@link TorchRegressor#toModel} takes
   * further Params.
   *
   * @param example shows by its first row what the feature columns hold
   * @param featuresCols a column for each input; the default is {@code features}
   */
  public static TorchRegressionModel of(
      TorchNetwork network, Dataset<?> example, String... featuresCols) {
    return EstimatorFit.withFeatures(new TorchRegressor().setNetwork(network), featuresCols)
        .toModel(example);
  }

  public static MLReader<TorchRegressionModel> read() {
    return StageFolder.modelReader(
        TorchRegressionModel.class,
        TorchModelFile::read,
        (uid, file) ->
            new TorchRegressionModel(
                new EarlyUid(uid), TorchModelContents.of(file, /* classifier= */ false, null)));
  }

  /**
   * Reads a folder on any Hadoop file system.
   *
   * @throws IllegalArgumentException if the model is missing, damaged or of a later format
   */
  public static TorchRegressionModel load(String path) {
    return read().load(path);
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(this, contents.file());
  }

  @Override
  public TorchRegressionModel copy(ParamMap extra) {
    return copyValues(new TorchRegressionModel(new EarlyUid(uid()), contents), extra)
        .setParent(parent());
  }

  public TorchRegressionModel setPredictionBatchSize(int value) {
    set(predictionBatchSize(), value);
    return this;
  }

  @Override
  public TorchNetwork network() {
    return new TorchNetwork(contents.file().network());
  }

  @Override
  public boolean hasSummary() {
    return contents.summary() != null;
  }

  @Override
  public TrainingReport summary() {
    return contents.requireSummary();
  }
}
