package io.jccl.ml.internal.transform;

import io.jccl.ml.internal.rows.ColumnNames;
import io.jccl.ml.internal.rows.ColumnParams;
import io.jccl.ml.internal.rows.Features;
import io.jccl.training.internal.rows.TensorFormat.Steps;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.ml.PredictorParams;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Runs a trained model on one vector, or on a DataFrame in batches. It is thread-safe. */
public final class Inference implements Serializable {
  private static final long serialVersionUID = 1;

  /** A scorer of single vectors, with the Params that it was made for. */
  private record CachedScorer(Scorer scorer, ColumnNames columns, int[] shape) {}

  /** The weights as they were broadcast in one application. */
  private record CachedBroadcast(WeightsBroadcast weights, String application) {}

  private final TrainedModel model;
  private transient @Nullable CachedScorer single;
  private transient @Nullable CachedBroadcast broadcast;

  public Inference(TrainedModel model) {
    this.model = model;
  }

  public TrainedModel model() {
    return model;
  }

  /**
   * Returns the outputs for one vector, of a model that predicts one class or number from one
   * input. Errors name the column.
   */
  public synchronized double[] outputsFor(Vector features, PredictorParams params, int[] shape) {
    ColumnNames columns = ColumnParams.ofFeatures(params).get();
    Head head = model.heads().get(0);
    if (columns.columns().size() > 1
        || model.heads().size() > 1
        || head.steps() != Steps.NONE
        || head.targets() > 1) {
      throw new UnsupportedOperationException(
          "This model does not predict one class or number from one vector; use transform");
    }
    Row row = RowFactory.create(new Object[] {features});
    if (single == null || !single.columns.equals(columns) || !Arrays.equals(single.shape, shape)) {
      StructType schema = new StructType().add(columns.columns().get(0), SQLDataTypes.VectorType());
      var scorer =
          new Scorer(
              model.newProbe(),
              Features.of(schema, columns, shape),
              model.features(),
              model.heads(),
              row);
      if (single != null) {
        single.scorer.close();
      }
      single = new CachedScorer(scorer, columns, shape);
    }
    return single.scorer.outputsFor(List.of(row)).get(0).get(0)[0];
  }

  /** Returns the meaning of what {@link #outputsFor} returns. */
  public OutputMeaning meaning() {
    return model.meanings().get(0);
  }

  /** Returns the schema with the appended columns. It checks the features, and reads no data. */
  public StructType transformSchema(StructType schema, PredictorParams params) {
    Features.of(schema, ColumnParams.ofFeatures(params).get(), new int[0]);
    return PredictionColumns.of(model.heads(), params).appendTo(schema);
  }

  /** Keeps each row where it is, and appends the columns that the Params name. */
  public Dataset<Row> transform(
      Dataset<?> data, PredictorParams params, int[] shape, int batchSize) {
    ColumnNames features = ColumnParams.ofFeatures(params).get();
    PredictionColumns predictions = PredictionColumns.of(model.heads(), params);
    predictions.requireThresholdsFit();
    StructType schema = data.schema();
    StructType result = transformSchema(schema, params);
    StructField[] added = Arrays.copyOfRange(result.fields(), schema.size(), result.size());
    if (added.length == 0) {
      return data.toDF();
    }
    var columns = new StructType(added);
    var fields =
        new StructType(
            features.columns().stream().distinct().map(schema::apply).toArray(StructField[]::new));
    var task =
        new ScoringTask(
            model.loader(),
            weightsIn(data.sparkSession().sparkContext()),
            fields,
            Stream.of(fields.fieldNames()).mapToInt(schema::fieldIndex).toArray(),
            Features.of(fields, features, shape),
            model.features(),
            batchSize,
            columns,
            predictions,
            model.meanings());
    return AppendedColumns.append(data.toDF(), columns, task);
  }

  /** Spark removes the broadcast once neither this model nor a DataFrame refers to it. */
  private synchronized WeightsBroadcast weightsIn(SparkContext spark) {
    if (broadcast == null || !broadcast.application.equals(spark.applicationId())) {
      broadcast =
          new CachedBroadcast(WeightsBroadcast.of(model.weights(), spark), spark.applicationId());
    }
    return broadcast.weights;
  }
}
