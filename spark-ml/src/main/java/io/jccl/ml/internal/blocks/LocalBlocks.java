package io.jccl.ml.internal.blocks;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.internal.launch.RankContext;
import io.jccl.ml.internal.blocks.RowBlock.Header;
import io.jccl.training.internal.loop.FitEnvironment;
import io.jccl.training.internal.rows.PageStore;
import io.jccl.training.internal.rows.PageStore.Page;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/**
 * The blocks of one rank, of which there may be none, and the shape of the data of all ranks. A
 * pass takes the blocks in the order of the data, and not in that of their arrival, so that a fit's
 * sums round alike every time.
 */
public final class LocalBlocks implements Iterable<RowBlock> {
  private record StoredBlock(Header header, Page page) {}

  private final PageStore pages;
  private final FitEnvironment environment;
  private final Communicator communicator;
  private final List<StoredBlock> blocks = new ArrayList<>();
  private final RowBlock current = new RowBlock();
  private final int features;

  /**
   * All spilled blocks are read into this one array, since the collector is slow to free arrays of
   * their size.
   */
  private byte[] spilled = {};

  /**
   * Element p is the id of the first row of partition p, and the last is the number of all rows.
   */
  private final long[] firstIds;

  /**
   * Reads the input to its end. Every rank must call this.
   *
   * @throws IllegalArgumentException if a row is bad, or there is none
   */
  public LocalBlocks(
      Iterator<byte[]> input,
      BlockSpec spec,
      PageStore pages,
      FitEnvironment environment,
      RankContext context) {
    this.pages = pages;
    this.environment = environment;
    communicator = context.communicator();
    input.forEachRemaining(
        block -> blocks.add(new StoredBlock(BlockPacker.check(block), pages.add(block))));
    context.awaitOtherRanksInput();
    blocks.sort(
        Comparator.comparing(
            StoredBlock::header,
            Comparator.comparingInt(Header::partition).thenComparingLong(Header::firstRow)));
    features = (int) communicator.allReduce(largest(Header::features), ReduceOp.MAX);
    if (features == 0) {
      throw new IllegalArgumentException("The DataFrame is empty");
    }
    firstIds = new long[(int) communicator.allReduce(largest(Header::partition), ReduceOp.MAX) + 2];
    for (StoredBlock block : blocks) {
      if (block.header.features() != features) {
        throw spec.mixedSizes(block.header.features(), features);
      }
      firstIds[block.header.partition() + 1] += block.header.rows();
    }
    communicator.allReduce(firstIds, ReduceOp.SUM);
    Arrays.parallelPrefix(firstIds, Long::sum);
  }

  private int largest(ToIntFunction<Header> figure) {
    return blocks.stream().map(StoredBlock::header).mapToInt(figure).max().orElse(0);
  }

  public Communicator communicator() {
    return communicator;
  }

  public int features() {
    return features;
  }

  /** Returns the number of partitions, without any empty ones at the end. */
  public int partitions() {
    return firstIds.length - 1;
  }

  /**
   * Returns the {@link RowBlock#id} of a partition's first row, or for {@link #partitions} the
   * number of all rows.
   */
  public long firstIdOf(int partition) {
    return firstIds[partition];
  }

  /** Returns the rows of this rank's largest dense block, or 0 if it has none. */
  int mostDenseRows() {
    return largest(header -> header.isDense() ? header.rows() : 0);
  }

  int mostRows() {
    return largest(Header::rows);
  }

  /** Starts a pass. Each block is valid only until the next is taken. */
  @Override
  public Iterator<RowBlock> iterator() {
    return blocks.stream().map(this::read).iterator();
  }

  private RowBlock read(StoredBlock block) {
    environment.throwIfCancelled();
    byte[] packed = pages.read(block.page, spilled);
    spilled = block.page.bytes() == null ? packed : spilled;
    current.wrap(packed, firstIdOf(block));
    return current;
  }

  private long firstIdOf(StoredBlock block) {
    return firstIds[block.header.partition()] + block.header.firstRow();
  }

  /**
   * Returns the rows of these ids, in that order, whichever ranks hold them. Every rank must call
   * this with the same ids.
   */
  public List<Vector> fetch(long[] ids) {
    NavigableMap<Long, StoredBlock> byFirstId = new TreeMap<>();
    blocks.forEach(block -> byFirstId.put(firstIdOf(block), block));
    List<SentRow> own = new ArrayList<>();
    for (int i = 0; i < ids.length; i++) {
      Map.Entry<Long, StoredBlock> before = byFirstId.floorEntry(ids[i]);
      if (before != null && ids[i] - before.getKey() < before.getValue().header.rows()) {
        SparseVector row =
            Vectors.dense(read(before.getValue()).denseRow((int) (ids[i] - before.getKey())))
                .toSparse();
        own.add(new SentRow(i, row.indices(), row.values()));
      }
    }
    Vector[] rows = new Vector[ids.length];
    for (List<SentRow> ofRank : communicator.allGatherObjects(own)) {
      ofRank.forEach(row -> rows[row.position] = Vectors.sparse(features, row.indices, row.values));
    }
    return List.of(rows);
  }

  private record SentRow(int position, int[] indices, double[] values) {}
}
