package io.jccl.ml.internal.transform;

import io.jccl.ml.internal.rows.Features;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Runs a trained model on one vector, or on a DataFrame in batches. It is thread-safe. */
public final class Inference implements Serializable {
  private static final long serialVersionUID = 1;

  /** Makes the values of the new columns from the model's outputs for a row. */
  public interface Outputs extends Serializable {
    List<Object> of(double[] outputs);
  }

  /** A scorer of single vectors, with the Params that it was made for. */
  private record CachedScorer(Scorer scorer, String column, int[] shape) {}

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

  /** Returns the model's outputs for one vector. Errors name the column. */
  public synchronized double[] outputsFor(Vector features, String column, int[] shape) {
    if (single == null || !single.column.equals(column) || !Arrays.equals(single.shape, shape)) {
      StructField field = DataTypes.createStructField(column, SQLDataTypes.VectorType(), true);
      single =
          new CachedScorer(
              new Scorer(model.newProbe(), field, shape, model.features(), features),
              column,
              shape);
    }
    return single.scorer.outputsFor(Collections.singletonList(features))[0];
  }

  /**
   * Keeps each row where it is, and appends columns.
   *
   * @param result the schema of the data with those columns
   */
  public Dataset<Row> transform(
      Dataset<?> data,
      StructType result,
      String features,
      int[] shape,
      int batchSize,
      Outputs outputs) {
    StructField[] added = Arrays.copyOfRange(result.fields(), data.schema().size(), result.size());
    if (added.length == 0) {
      return data.toDF();
    }
    var columns = new StructType(added);
    var task =
        new ScoringTask(
            model.loader(),
            weightsIn(data.sparkSession().sparkContext()),
            Features.fieldOf(data.schema(), features),
            data.schema().fieldIndex(features),
            model.features(),
            shape,
            batchSize,
            columns,
            outputs);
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
