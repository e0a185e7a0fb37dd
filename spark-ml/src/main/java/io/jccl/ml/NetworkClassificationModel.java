package io.jccl.ml;

import io.jccl.ml.internal.rows.Features;
import io.jccl.ml.internal.rows.Schemas;
import io.jccl.ml.internal.stage.EarlyUid;
import io.jccl.ml.internal.transform.ClassColumns;
import io.jccl.ml.internal.transform.Inference;
import io.jccl.ml.internal.transform.OutputMeaning;
import io.jccl.training.TrainingReport;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import org.apache.spark.ml.classification.ProbabilisticClassificationModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import scala.Tuple3;

/**
 * A trained network that predicts a class, in any framework. Only JCCL's own models may extend this
 * class.
 *
 * @param <M> the model's own class
 */
public abstract class NetworkClassificationModel<M extends NetworkClassificationModel<M>>
    extends ProbabilisticClassificationModel<Vector, M> implements TrainingParams {
  private static final long serialVersionUID = 1;

  private final String uid;
  private final Inference inference;

  /** Internal to JCCL. */
  protected NetworkClassificationModel(EarlyUid uid, Inference inference) {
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
  public int numClasses() {
    return Math.max(2, inference.model().outputs());
  }

  @Override
  public StructType transformSchema(StructType schema) {
    Features.of(schema, List.of(getFeaturesCol()), getInputShape());
    return Schemas.withClasses(schema, this, OptionalInt.of(numClasses()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    double[] thresholds = isDefined(thresholds()) ? getThresholds() : new double[0];
    if (thresholds.length > 0 && thresholds.length != numClasses()) {
      throw new IllegalArgumentException(
          "There are %d thresholds for %d classes".formatted(thresholds.length, numClasses()));
    }
    return inference.transform(
        data,
        transformSchema(data.schema()),
        getFeaturesCol(),
        getInputShape(),
        getPredictionBatchSize(),
        new ClassColumns(
            meaning(),
            !getRawPredictionCol().isEmpty(),
            !getProbabilityCol().isEmpty(),
            !getPredictionCol().isEmpty(),
            thresholds));
  }

  @Override
  public Vector predictRaw(Vector features) {
    return Vectors.dense(
        meaning().rawOf(inference.outputsFor(features, getFeaturesCol(), getInputShape())));
  }

  @Override
  public Vector raw2probabilityInPlace(Vector raw) {
    return Vectors.dense(meaning().probabilitiesOf(raw.toArray()));
  }

  private OutputMeaning meaning() {
    return inference.model().meaning();
  }

  /**
   * Internal to Spark. The superclasses declare this method with generic return types that conflict
   * in Java, and only an override with a raw type satisfies both.
   */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public Tuple3 findSummaryModel() {
    return super.findSummaryModel();
  }
}
