package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.data.Nd4jThreads;
import io.jccl.dl4j.internal.network.Network;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.guava.collect.Iterators;
import scala.Function1;

/**
 * Scores the rows of a partition in batches, each of which is bounded in rows and in bytes.
 *
 * @param index that of the features column in a row
 * @param length the number of features that the network was trained on
 * @param columns those that are appended to each row
 */
record ScoringTask(
    String configuration,
    WeightsBroadcast weights,
    Link link,
    StructField features,
    int index,
    int length,
    int[] shape,
    int batchSize,
    StructType columns,
    Inference.Outputs outputs)
    implements AppendedColumns.Appender {

  /** What a batch may take on the heap for its rows, whose other columns may be large. */
  private static final long MOST_ROW_BYTES = 16 << 20;

  @Override
  public Iterator<InternalRow> extend(Iterator<UnsafeRow> rows) {
    return rows.hasNext() ? Iterators.concat(new Batches(rows)) : List.<InternalRow>of().iterator();
  }

  /** Spark prints this in a query's plan. */
  @Override
  public String toString() {
    return "DL4J network on " + features.name();
  }

  private Scorer newScorer() {
    Nd4jThreads.followTask();
    // Workspaces belong to the thread, which Spark keeps for other tasks.
    TaskCompletionListener release =
        task -> Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
    TaskContext.get().addTaskCompletionListener(release);
    Network network = link.prepare(Configurations.build(configuration, weights.value()));
    return new Scorer(network, features.name(), features.dataType(), shape);
  }

  /**
   * The part of a file that a row was read from. Spark keeps it by thread, for {@code
   * input_file_name()}, and has moved on by the time that a batch is full.
   */
  private record Source(UTF8String file, long start, long bytes) {
    static Source current() {
      return new Source(
          InputFileBlockHolder.getInputFilePath(),
          InputFileBlockHolder.getStartOffset(),
          InputFileBlockHolder.getLength());
    }

    void restore() {
      if (start >= 0 && !equals(current())) {
        InputFileBlockHolder.set(file.toString(), start, bytes);
      }
    }
  }

  private final class Batches implements Iterator<Iterator<InternalRow>> {
    private final Iterator<UnsafeRow> rows;
    private final Scorer scorer = newScorer();
    private final Function1<Object, Object> toValue =
        CatalystTypeConverters.createToScalaConverter(features.dataType());
    private final Function1<Object, Object> toInternalRow =
        CatalystTypeConverters.createToCatalystConverter(columns);
    private int mostRows;

    Batches(Iterator<UnsafeRow> rows) {
      this.rows = rows;
    }

    @Override
    public boolean hasNext() {
      return rows.hasNext();
    }

    @Override
    public Iterator<InternalRow> next() {
      List<UnsafeRow> batch = new ArrayList<>();
      List<Source> sources = new ArrayList<>();
      long bytes = 0;
      do {
        UnsafeRow row = rows.next().copy();
        if (mostRows == 0) {
          mostRows = Math.min(batchSize, scorer.mostRowsLike(featuresOf(row)));
        }
        batch.add(row);
        sources.add(Source.current());
        bytes += row.getSizeInBytes();
      } while (batch.size() < mostRows && bytes < MOST_ROW_BYTES && rows.hasNext());
      double[][] results = scorer.outputsFor(batch.stream().map(this::featuresOf).toList(), length);
      return Iterators.transform(
          IntStream.range(0, results.length).iterator(),
          i -> {
            sources.get(i).restore();
            return new JoinedRow(batch.get(i), columnsFor(results[i]));
          });
    }

    private @Nullable Object featuresOf(UnsafeRow row) {
      return toValue.apply(row.get(index, features.dataType()));
    }

    private InternalRow columnsFor(double[] result) {
      return (InternalRow) toInternalRow.apply(RowFactory.create(outputs.of(result).toArray()));
    }
  }
}
