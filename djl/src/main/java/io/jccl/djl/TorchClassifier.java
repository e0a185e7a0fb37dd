package io.jccl.djl;

import io.jccl.ml.RegressionCols;
import io.jccl.ml.internal.stage.EarlyUid;
import java.util.Objects;
import org.apache.spark.ml.classification.ProbabilisticClassifier;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/**
 * A Spark ML classifier that trains a PyTorch network on several ranks, with cross-entropy. The
 * network returns a raw score for each class, or one for two classes. Labels count from 0.
 */
public final class TorchClassifier
    extends ProbabilisticClassifier<Vector, TorchClassifier, TorchClassificationModel>
    implements TorchEstimator<TorchClassifier>, RegressionCols<TorchClassifier> {
  private static final long serialVersionUID = 1;

  private final String uid;

  /** Makes an estimator with a new uid. */
  public TorchClassifier() {
    this(Identifiable.randomUID("torchClassifier"));
  }

  /** Spark calls this to copy and to load. */
  public TorchClassifier(String uid) {
    this(new EarlyUid(uid));
  }

  private TorchClassifier(EarlyUid uid) {
    this.uid = uid.text();
    TorchEstimatorFit.setDefaults(this);
  }

  public static MLReader<TorchClassifier> read() {
    return TorchEstimatorFit.reader();
  }

  public static TorchClassifier load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    // Spark's constructors call this before the field is set. EarlyUid holds the uid until then.
    return Objects.requireNonNullElseGet(uid, EarlyUid::ofStageUnderConstruction);
  }

  /**
   * Trains the network. This replaces Spark's own method, which would misread a dot in a column's
   * name.
   *
   * @throws IllegalArgumentException if a Param, a column, a row or the network is invalid
   */
  @Override
  public TorchClassificationModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    return copyValues(train(data).setParent(this), ParamMap.empty());
  }

  @Override
  public TorchClassificationModel train(Dataset<?> data) {
    return new TorchClassificationModel(
        new EarlyUid(uid), new TorchEstimatorFit<>(this, null).fit(data.toDF()));
  }

  /**
   * Returns the network as a model with these Params, without training it.
   *
   * @param example shows by its first row what the feature columns hold
   * @throws IllegalArgumentException if the network does not take that row
   */
  public TorchClassificationModel toModel(Dataset<?> example) {
    TorchModelContents contents =
        new TorchEstimatorFit<>(this, null).withoutTraining(example.toDF());
    return copyValues(
        new TorchClassificationModel(new EarlyUid(uid), contents).setParent(this),
        ParamMap.empty());
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new TorchEstimatorFit<>(this, null).transformSchema(schema);
  }

  @Override
  public TorchClassifier copy(ParamMap extra) {
    return defaultCopy(extra);
  }
}
