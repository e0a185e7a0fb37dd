package io.jccl.ml;

import io.jccl.ml.internal.rows.Features;
import io.jccl.ml.internal.rows.Schemas;
import io.jccl.ml.internal.stage.EarlyUid;
import io.jccl.ml.internal.transform.Inference;
import io.jccl.ml.internal.transform.OutputMeaning;
import io.jccl.training.TrainingReport;
import java.util.List;
import java.util.Objects;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.regression.RegressionModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/**
 * A trained network that predicts a number, in any framework. Only JCCL's own models may extend
 * this class.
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

  @Override
  public StructType transformSchema(StructType schema) {
    Features.of(schema, List.of(getFeaturesCol()), getInputShape());
    return Schemas.withNumber(schema, getPredictionCol());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    OutputMeaning meaning = inference.model().meaning();
    return inference.transform(
        data,
        transformSchema(data.schema()),
        getFeaturesCol(),
        getInputShape(),
        getPredictionBatchSize(),
        outputs -> List.of(meaning.numberOf(outputs)));
  }

  @Override
  public double predict(Vector features) {
    double[] outputs = inference.outputsFor(features, getFeaturesCol(), getInputShape());
    return inference.model().meaning().numberOf(outputs);
  }
}
