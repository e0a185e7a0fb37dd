package io.jccl.ml.internal.transform;

import io.jccl.ml.internal.cluster.SparkFitEnvironment;
import io.jccl.ml.internal.rows.Features;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.training.internal.model.CoreCounts;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Function1;

/**
 * Scores the rows of a partition in batches, each of which is bounded in rows and in bytes.
 *
 * @param fields the feature columns, each once, which {@code features} reads from a row of its own
 * @param indices the index of each of those in the rows that are scored
 * @param trainedFeatures the number of features that the model was trained on
 * @param columns the columns that are appended to each row, whose values {@code predictions}
 *     computes
 */
record ScoringTask(
    TrainedModel.Loader loader,
    WeightsBroadcast weights,
    StructType fields,
    int[] indices,
    Features features,
    int trainedFeatures,
    int batchSize,
    StructType columns,
    PredictionColumns predictions,
    List<OutputMeaning> meanings)
    implements AppendedColumns.Appender {

  /** A batch may take this much on the heap for its rows, whose other columns may be large. */
  private static final long MAX_ROW_BYTES = 16 << 20;

  @Override
  public Iterator<InternalRow> extend(Iterator<UnsafeRow> rows) {
    return rows.hasNext() ? new ScoredRows(rows) : Collections.emptyIterator();
  }

  /** Spark prints this in a query's plan. */
  @Override
  public String toString() {
    return loader + " on " + String.join(", ", fields.fieldNames());
  }

  /**
   * The part of a file that a row was read from. Spark keeps the current one in a thread-local, for
   * {@code input_file_name()}. Filling a batch reads ahead, so each row's block is saved, and is
   * restored when the row is returned.
   */
  private record InputBlock(UTF8String file, long start, long bytes) {
    static InputBlock current() {
      return new InputBlock(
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

  /** Scores the next batch whenever the rows of the last one have been taken. */
  private final class ScoredRows implements Iterator<InternalRow> {
    private final Iterator<UnsafeRow> rows;
    private final ModelProbe model;
    private final List<Function1<Object, Object>> toValues =
        Stream.of(fields.fields())
            .map(field -> CatalystTypeConverters.createToScalaConverter(field.dataType()))
            .toList();
    private final Function1<Object, Object> toInternalRow =
        CatalystTypeConverters.createToCatalystConverter(columns);
    private final List<UnsafeRow> batch = new ArrayList<>();
    private final List<InputBlock> blocks = new ArrayList<>();
    private @Nullable Scorer scorer;
    private int maxRows;
    private List<List<double[][]>> results = List.of();
    private int next;

    ScoredRows(Iterator<UnsafeRow> rows) {
      this.rows = rows;
      TaskContext task = TaskContext.get();
      model =
          loader.load(
              weights, new CoreCounts(new SparkFitEnvironment().configuredCores(), task.cpus()));
      task.addTaskCompletionListener((TaskCompletionListener) ended -> release());
    }

    private void release() {
      model.releaseThread();
      if (scorer != null) {
        scorer.close();
      }
    }

    @Override
    public boolean hasNext() {
      return next < results.size() || rows.hasNext();
    }

    @Override
    public InternalRow next() {
      if (next == results.size()) {
        scoreBatch();
      }
      blocks.get(next).restore();
      Row added = RowFactory.create(predictions.valuesOf(results.get(next), meanings).toArray());
      return new JoinedRow(batch.get(next++), (InternalRow) toInternalRow.apply(added));
    }

    private void scoreBatch() {
      batch.clear();
      blocks.clear();
      long bytes = 0;
      do {
        UnsafeRow row = rows.next().copy();
        if (scorer == null) {
          scorer =
              new Scorer(model, features, trainedFeatures, predictions.heads(), featuresOf(row));
          maxRows = Math.min(batchSize, scorer.maxRows());
        }
        batch.add(row);
        blocks.add(InputBlock.current());
        bytes += row.getSizeInBytes();
      } while (batch.size() < maxRows && bytes < MAX_ROW_BYTES && rows.hasNext());
      results = scorer.outputsFor(batch.stream().map(this::featuresOf).toList());
      next = 0;
    }

    private Row featuresOf(UnsafeRow row) {
      Object[] values = new Object[indices.length];
      Arrays.setAll(
          values, i -> toValues.get(i).apply(row.get(indices[i], fields.apply(i).dataType())));
      return RowFactory.create(values);
    }
  }
}
