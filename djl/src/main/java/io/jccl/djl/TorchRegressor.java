package io.jccl.djl;

import io.jccl.ml.internal.stage.EarlyUid;
import java.util.Objects;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.Regressor;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/**
 * A Spark ML regressor that trains a PyTorch network on several ranks. It has an output for each
 * target.
 */
public final class TorchRegressor extends Regressor<Vector, TorchRegressor, TorchRegressionModel>
    implements TorchEstimator<TorchRegressor> {
  private static final long serialVersionUID = 1;

  private final String uid;

  /** Makes an estimator with a new uid. */
  public TorchRegressor() {
    this(Identifiable.randomUID("torchRegressor"));
  }

  /** Spark calls this to copy and to load. */
  public TorchRegressor(String uid) {
    this(new EarlyUid(uid));
  }

  private TorchRegressor(EarlyUid uid) {
    this.uid = uid.text();
    TorchEstimatorFit.setDefaults(this);
    setDefault(loss(), "mse_loss");
  }

  public static MLReader<TorchRegressor> read() {
    return TorchEstimatorFit.reader();
  }

  public static TorchRegressor load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    // Spark's constructors call this before the field is set. EarlyUid holds the uid until then.
    return Objects.requireNonNullElseGet(uid, EarlyUid::ofStageUnderConstruction);
  }

  public Param<String> loss() {
    return new Param<>(this, "loss", "the loss, one of " + TorchEstimatorFit.REGRESSION_LOSSES);
  }

  public String getLoss() {
    return getOrDefault(loss());
  }

  public TorchRegressor setLoss(String value) {
    set(loss(), value);
    return this;
  }

  /**
   * Trains the network. This replaces Spark's own method, which would misread a dot in a column's
   * name.
   *
   * @throws IllegalArgumentException if a Param, a column, a row or the network is invalid
   */
  @Override
  public TorchRegressionModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    return copyValues(train(data).setParent(this), ParamMap.empty());
  }

  @Override
  public TorchRegressionModel train(Dataset<?> data) {
    return new TorchRegressionModel(
        new EarlyUid(uid), new TorchEstimatorFit<>(this, getLoss()).fit(data.toDF()));
  }

  /**
   * Returns the network as a model with these Params, without training it.
   *
   * @param example shows by its first row what the feature columns hold
   * @throws IllegalArgumentException if the network does not take that row
   */
  public TorchRegressionModel toModel(Dataset<?> example) {
    TorchModelContents contents =
        new TorchEstimatorFit<>(this, getLoss()).withoutTraining(example.toDF());
    return copyValues(
        new TorchRegressionModel(new EarlyUid(uid), contents).setParent(this), ParamMap.empty());
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new TorchEstimatorFit<>(this, getLoss()).transformSchema(schema);
  }

  @Override
  public TorchRegressor copy(ParamMap extra) {
    return defaultCopy(extra);
  }
}
