package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.data.Features;
import io.jccl.dl4j.internal.data.Nd4jThreads;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.internal.settings.Settings;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.guava.collect.Iterators;

/** Runs a trained network on one vector, or on a DataFrame in batches. It is thread-safe. */
public final class Inference implements Serializable {
  private static final long serialVersionUID = 1;

  /** The values of the new columns, from the network's outputs for a row. */
  public interface Outputs extends Serializable {
    List<Object> of(double[] outputs);
  }

  /** Where the features are, and how many the network was trained on. */
  private record Input(Features features, String column, int length) implements Serializable {
    static Input of(StructType schema, String column, int[] shape, int length) {
      return new Input(Features.of(schema, List.of(column), shape), column, length);
    }

    static Input ofVectors(String column, int[] shape, int length) {
      return of(new StructType().add(column, SQLDataTypes.VectorType()), column, shape, length);
    }

    double[] through(Network network, Vector row) {
      return through(network, List.of(RowFactory.create(row)))[0];
    }

    double[][] through(Network network, List<Row> rows) {
      INDArray batch = features.input(rows, network);
      long found = batch.length() / rows.size();
      if (found != length) {
        throw new IllegalArgumentException(
            "Column %s holds %d values in a row, but the model takes %d"
                .formatted(Settings.quote(column), found, length));
      }
      return network.output(batch).reshape(rows.size(), -1).toDoubleMatrix();
    }
  }

  private final NetworkFile file;
  private final Head head;
  private transient @Nullable Network forOneRow;

  public Inference(NetworkFile file, Head head) {
    this.file = file;
    this.head = head;
  }

  public NetworkFile file() {
    return file;
  }

  public synchronized double[] outputsFor(Vector features, String column, int[] shape) {
    if (forOneRow == null) {
      forOneRow = head.forPrediction(file.network());
    }
    return Input.ofVectors(column, shape, file.features()).through(forOneRow, features);
  }

  /** A network's configuration does not always say how many outputs it has. */
  public static int outputsOf(Network network, int features, int[] shape) {
    return Input.ofVectors("features", shape, features)
        .through(network, Vectors.zeros(features))
        .length;
  }

  /** Keeps each row where it is, and appends the columns by which {@code result} is longer. */
  public Dataset<Row> transform(
      Dataset<Row> data,
      StructType result,
      String column,
      int[] shape,
      int batchSize,
      Outputs outputs) {
    Broadcast<byte[]> bytes =
        JavaSparkContext.fromSparkContext(data.sparkSession().sparkContext())
            .broadcast(file.bytes());
    var task =
        new Task(
            bytes,
            head,
            Input.of(data.schema(), column, shape, file.features()),
            batchSize,
            outputs);
    return Schemas.withMetadataOf(result, data.mapPartitions(task, Encoders.row(result)));
  }

  private record Task(
      Broadcast<byte[]> bytes, Head head, Input input, int batchSize, Outputs outputs)
      implements MapPartitionsFunction<Row, Row> {
    @Override
    public Iterator<Row> call(Iterator<Row> rows) {
      if (!rows.hasNext()) {
        return rows;
      }
      Nd4jThreads.followTask();
      Network network = head.forPrediction(NetworkFile.networkIn(bytes.value()));
      // Workspaces belong to the thread, which Spark keeps for other tasks.
      TaskCompletionListener release =
          task -> Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
      TaskContext.get().addTaskCompletionListener(release);
      return Iterators.concat(
          Iterators.transform(
              Iterators.partition(rows, batchSize), batch -> extend(batch, network)));
    }

    private Iterator<Row> extend(List<Row> batch, Network network) {
      double[][] results = input.through(network, batch);
      return IntStream.range(0, batch.size())
          .mapToObj(i -> append(batch.get(i), outputs.of(results[i])))
          .iterator();
    }

    private static Row append(Row row, List<Object> more) {
      List<@Nullable Object> values = new ArrayList<>(row.size() + more.size());
      for (int i = 0; i < row.size(); i++) {
        values.add(row.get(i));
      }
      values.addAll(more);
      return RowFactory.create(values.toArray());
    }
  }
}
