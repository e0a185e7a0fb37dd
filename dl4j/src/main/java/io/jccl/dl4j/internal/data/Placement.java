package io.jccl.dl4j.internal.data;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.dl4j.internal.network.Network;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.job.Input;
import io.jccl.spark.internal.job.Preflight;
import io.jccl.spark.internal.job.Profiles;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import org.nd4j.shade.guava.base.Suppliers;
import org.nd4j.shade.guava.collect.AbstractIterator;
import scala.Option;
import scala.Tuple2;

/**
 * On the driver: plans how rows are converted and reach the ranks.
 *
 * <p>A row travels as a key, which is a seeded hash of its values, and then those values. Scattered
 * rows are sent and sorted by key. So where a row ends up depends on the data and the seed alone:
 * not on partitions, on the order in which Spark fetches them, or on a retry.
 */
public final class Placement {
  private static final int KEY_BYTES = Long.BYTES;

  /** Stands before a bad row's message. Thrown where it is found, it would be retried by Spark. */
  private static final long BAD_ROW = 0;

  /**
   * Some rows for a rank, as {@link RowLayout} holds them. Taking a bad one throws. Every rank must
   * read its source to the end, since the ranks wait in it for the slowest one's rows.
   */
  public record Source(Iterator<ByteBuffer> rows, boolean scattered) {}

  /** All that a rank gets. */
  public record Share(RowLayout layout, Source training, @Nullable Source validation) {}

  private final SparkSession session;
  private final long seed;
  private final boolean hasDefaultProfile;
  private final Supplier<JavaRDD<Row>> training;
  private final @Nullable Dataset<Row> validation;
  private final Supplier<RowLayout> layout;

  /** Checks the schemas; reads no data. */
  public Placement(
      Dataset<Row> data,
      @Nullable Dataset<Row> validation,
      Selection selection,
      Network network,
      long seed) {
    Preflight.refuseConnect(() -> data.sparkSession().sparkContext());
    Dataset<Row> selected = selection.from(data);
    this.session = data.sparkSession();
    this.seed = seed;
    this.hasDefaultProfile = !Profiles.mayBeSetFor(selected);
    this.training = Suppliers.memoize(selected::javaRDD);
    this.layout =
        Suppliers.memoize(() -> selection.layoutOf(selected.schema(), training.get(), network));
    try {
      this.validation = validation == null ? null : selection.from(validation);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(inValidation(true) + e.getMessage(), e);
    }
  }

  private static String inValidation(boolean validation) {
    return validation ? "In the validation data: " : "";
  }

  /**
   * One share per rank. A job that runs again on it reads the same shuffle.
   *
   * @param mix whether to scatter the rows even if each rank could have a partition as it is
   */
  public Input<Share> input(OptionalInt ranks, boolean mix) {
    Supplier<JavaRDD<Share>> shares =
        Suppliers.memoize(
            () -> {
              Preflight.refuseSplitClassPath();
              int partitions = training.get().getNumPartitions();
              int size = ranks.orElse(partitions);
              return shares(size, mix || size != partitions);
            });
    return new Input<>(
        session.sparkContext(),
        Option.apply(session),
        shares,
        (unfit, size) -> shares(size, true),
        hasDefaultProfile);
  }

  private JavaRDD<Share> shares(int size, boolean scattered) {
    RowLayout known = layout.get();
    JavaRDD<byte[]> packed = pack(training.get(), false);
    JavaRDD<byte[]> placed = scattered ? Profiles.keep(packed, scatter(packed, size)) : packed;
    if (validation == null) {
      return placed.mapPartitions(
          rows -> List.of(new Share(known, sourceOf(rows, scattered), null)).iterator());
    }
    return placed.zipPartitions(
        scatter(pack(validation.javaRDD(), true), size),
        (rows, held) ->
            List.of(new Share(known, sourceOf(rows, scattered), sourceOf(held, true))).iterator());
  }

  private JavaRDD<byte[]> pack(JavaRDD<Row> rows, boolean isValidation) {
    RowLayout known = layout.get();
    long keySeed = seed;
    String where = inValidation(isValidation);
    return rows.mapPartitions(partition -> new Keyed(partition, known, keySeed, where));
  }

  /** Converts a partition's rows, up to the first bad one. */
  private static final class Keyed implements Iterator<byte[]> {
    private final Iterator<Row> rows;
    private final RowLayout layout;
    private final long seed;
    private final String where;
    private boolean failed;

    Keyed(Iterator<Row> rows, RowLayout layout, long seed, String where) {
      this.rows = rows;
      this.layout = layout;
      this.seed = seed;
      this.where = where;
    }

    @Override
    public boolean hasNext() {
      return !failed && rows.hasNext();
    }

    @Override
    public byte[] next() {
      Row row = rows.next();
      try {
        byte[] keyed = layout.pack(row, KEY_BYTES);
        ByteBuffer values = Packing.wrap(keyed).position(KEY_BYTES);
        values.putLong(0, Hashes.of(seed, Hashes.of(values)));
        return keyed;
      } catch (IllegalArgumentException e) {
        failed = true;
        byte[] text = (where + e.getMessage()).getBytes(UTF_8);
        return Packing.wrap(new byte[KEY_BYTES + text.length]).putLong(BAD_ROW).put(text).array();
      }
    }
  }

  /** Sends each row to the partition that its key names, and sorts each partition by key. */
  private JavaRDD<byte[]> scatter(JavaRDD<byte[]> rows, int size) {
    JavaRDD<byte[]> sent =
        rows.mapToPair(row -> new Tuple2<>(Packing.wrap(row).getInt(Integer.BYTES), row))
            .partitionBy(new HashPartitioner(size))
            .values();
    Dataset<byte[]> table = session.createDataset(sent.rdd(), Encoders.BINARY());
    return table.sortWithinPartitions(table.col("value")).javaRDD();
  }

  private static Source sourceOf(Iterator<byte[]> rows, boolean scattered) {
    return new Source(new Received(rows, scattered), scattered);
  }

  /**
   * Gives a rank its rows, and waits for the other ranks where Spark may be slow to compute theirs.
   * That wait would otherwise fall into the next collective, which has a timeout. Scattered rows
   * are all fetched and sorted before the first is given; others are computed one by one.
   */
  private static final class Received extends AbstractIterator<ByteBuffer> {
    private final Iterator<byte[]> rows;
    private final boolean scattered;
    private boolean hasWaited;

    Received(Iterator<byte[]> rows, boolean scattered) {
      this.rows = rows;
      this.scattered = scattered;
    }

    @Override
    protected ByteBuffer computeNext() {
      boolean hasMore = rows.hasNext();
      if (!hasWaited && (scattered || !hasMore)) {
        hasWaited = true;
        TaskRank.current().awaitOtherRanksInput();
      }
      return hasMore ? withoutKey(rows.next()) : endOfData();
    }
  }

  private static ByteBuffer withoutKey(byte[] keyed) {
    ByteBuffer row = Packing.wrap(keyed);
    if (row.getLong() == BAD_ROW) {
      throw new IllegalArgumentException(UTF_8.decode(row).toString());
    }
    return row;
  }
}
