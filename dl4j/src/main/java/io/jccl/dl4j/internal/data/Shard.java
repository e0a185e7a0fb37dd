package io.jccl.dl4j.internal.data;

import static java.util.Objects.requireNonNull;

import io.jccl.dl4j.internal.network.Network;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

/** One rank's rows, checked and converted once, and held on the heap. There may be none. */
public final class Shard {
  private final List<byte[]> rows = new ArrayList<>();
  private final Map<Integer, DataSet> reusedBatchBySize = new HashMap<>();
  private final int batchSize;
  private @Nullable RowLayout layout;

  /** Reads rows as {@link Columns#select} gives them. */
  public Shard(Iterator<Row> source, Columns columns, Network network, int batchSize) {
    this.batchSize = batchSize;
    while (source.hasNext()) {
      Row row = source.next();
      if (layout == null) {
        layout = new RowLayout(columns, row, network);
      }
      rows.add(layout.encode(row));
    }
  }

  public int batchCount() {
    return -Math.floorDiv(-rows.size(), batchSize);
  }

  /** Every row once, in the order that they came. A batch is good until the next is taken. */
  public DataSetIterator batches() {
    return batchesOf(rows);
  }

  /** As {@link #batches}, in an order that depends on the seed alone. */
  public DataSetIterator shuffledBatches(long seed) {
    List<byte[]> order = new ArrayList<>(rows);
    Collections.shuffle(order, new Random(seed));
    return batchesOf(order);
  }

  private DataSetIterator batchesOf(List<byte[]> order) {
    return new ExistingDataSetIterator(
        IntStream.range(0, batchCount())
            .mapToObj(index -> order.subList(index * batchSize, order.size()))
            .map(rest -> batchOf(rest.subList(0, Math.min(batchSize, rest.size()))))
            .iterator());
  }

  private DataSet batchOf(List<byte[]> batchRows) {
    RowLayout known = requireNonNull(layout);
    DataSet batch = reusedBatchBySize.computeIfAbsent(batchRows.size(), known::allocate);
    known.fill(batch, batchRows);
    return batch;
  }
}
