package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.data.Features;
import io.jccl.dl4j.internal.network.Network;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Runs a trained network on one vector, or on a DataFrame in batches. It is thread-safe. */
public final class Inference implements Serializable {
  private static final long serialVersionUID = 1;

  /** The values of the new columns, from the network's outputs for a row. */
  public interface Outputs extends Serializable {
    List<Object> of(double[] outputs);
  }

  /** A scorer of single vectors, with the Params that it was made for. */
  private record ForOneRow(Scorer scorer, String column, int[] shape) {}

  /** The weights as they were broadcast in one application. */
  private record Shipped(WeightsBroadcast weights, String application) {}

  private final NetworkFile file;
  private final Link link;
  private transient @Nullable ForOneRow forOneRow;
  private transient @Nullable Shipped shipped;

  public Inference(NetworkFile file, Head head) {
    this.file = file;
    link = head.linkOf(networkOnTheFilesWeights(file), file.outputs());
  }

  private static Network networkOnTheFilesWeights(NetworkFile file) {
    return Configurations.build(file.configuration(), file.weights());
  }

  public NetworkFile file() {
    return file;
  }

  public Link link() {
    return link;
  }

  public synchronized double[] outputsFor(Vector features, String column, int[] shape) {
    if (forOneRow == null
        || !forOneRow.column.equals(column)
        || !Arrays.equals(forOneRow.shape, shape)) {
      Network network = link.prepare(networkOnTheFilesWeights(file));
      forOneRow =
          new ForOneRow(
              new Scorer(network, column, SQLDataTypes.VectorType(), shape), column, shape);
    }
    try {
      return forOneRow.scorer.outputsFor(Arrays.asList(features), file.features())[0];
    } catch (RuntimeException e) {
      // A scorer takes the length of every vector from its first, which may have been the bad one.
      forOneRow = null;
      throw e;
    }
  }

  /** Keeps each row where it is, and appends the columns. */
  public Dataset<Row> transform(
      Dataset<Row> data,
      StructType columns,
      String features,
      int[] shape,
      int batchSize,
      Outputs outputs) {
    var task =
        new ScoringTask(
            file.configuration(),
            weightsIn(data.sparkSession().sparkContext()),
            link,
            Features.fieldOf(data.schema(), features),
            data.schema().fieldIndex(features),
            file.features(),
            shape,
            batchSize,
            columns,
            outputs);
    return AppendedColumns.append(data, columns, task);
  }

  /** Spark removes the broadcast once neither this model nor a DataFrame refers to it. */
  private synchronized WeightsBroadcast weightsIn(SparkContext spark) {
    if (shipped == null || !shipped.application.equals(spark.applicationId())) {
      shipped = new Shipped(WeightsBroadcast.of(file.weights(), spark), spark.applicationId());
    }
    return shipped.weights;
  }
}
