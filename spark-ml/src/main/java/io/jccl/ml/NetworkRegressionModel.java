package io.jccl.ml;

import io.jccl.ml.internal.rows.ColumnNames;
import io.jccl.ml.internal.rows.ColumnParams;
import io.jccl.ml.internal.stage.EarlyUid;
import io.jccl.ml.internal.transform.Inference;
import io.jccl.training.TrainingReport;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.regression.RegressionModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/**
 * A trained network that predicts numbers, in any framework. Only JCCL's own models may extend this
 * class.
 *
 * @param <M> the model's own class
 */
public abstract class NetworkRegressionModel<M extends NetworkRegressionModel<M>>
    extends RegressionModel<Vector, M> implements TrainingParams {
  private static final long serialVersionUID = 1;

  private final String uid;
  private final Inference inference;

  /** Internal to JCCL. */
  protected NetworkRegressionModel(EarlyUid uid, Inference inference) {
    this.uid = uid.text();
    this.inference = inference;
  }

  @Override
  public String uid() {
    // Spark's constructors call this before the field is set. EarlyUid holds the uid until then.
    return Objects.requireNonNullElseGet(uid, EarlyUid::ofStageUnderConstruction);
  }

  /**
   * Returns how training went.
   *
   * @throws IllegalStateException if the model was loaded, since a summary is not saved
   */
  public abstract TrainingReport summary();

  @Override
  public int numFeatures() {
    return inference.model().features();
  }

  /** Sets a column for each of the network's inputs, in order. */
  public M setFeaturesCols(String... columns) {
    return with(ColumnNames.inOrder(columns));
  }

  /** Sets the column of each input, by the input's name. */
  public M setFeaturesCols(Map<String, String> columnByInput) {
    return with(ColumnNames.byName(columnByInput));
  }

  @SuppressWarnings("unchecked") // Each model gives its own class as M.
  private M with(ColumnNames names) {
    ColumnParams.ofFeatures(this).set(names);
    return (M) this;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return inference.transformSchema(schema, this);
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    return inference.transform(data, this, getInputShape(), getPredictionBatchSize());
  }

  @Override
  public double predict(Vector features) {
    return inference.meaning().numberOf(inference.outputsFor(features, this, getInputShape()));
  }
}
