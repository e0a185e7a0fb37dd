package io.jccl.spark.internal.job;

import io.jccl.spark.internal.driver.ExecutorTracker.Executor;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.Partition;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.PartitionCoalescer;
import org.apache.spark.rdd.PartitionGroup;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.ExecutorCacheTaskLocation;
import scala.Option;

/**
 * How many ranks a stage has, and the executor that each prefers. It gives each rank consecutive
 * partitions, with no shuffle. Spark allows that in a {@link Gang}, but not in a barrier stage.
 *
 * @param locations Spark's names for the executors of the first ranks. The other ranks run anywhere
 */
record RankLocations(int ranks, List<String> locations) {
  static RankLocations of(int ranks, List<Executor> executors) {
    return new RankLocations(
        ranks,
        executors.stream()
            .map(each -> new ExecutorCacheTaskLocation(each.host(), each.id()).toString())
            .toList());
  }

  /** Returns one partition for each rank. The data must have at least as many. */
  <T> JavaRDD<T> arrange(JavaRDD<T> data) {
    var grouping = new Grouping(ranks, data.getNumPartitions(), locations);
    return data.wrapRDD(data.rdd().coalesce(ranks, false, Option.apply(grouping), null));
  }

  /**
   * Maps the index of a partition to its rank. Spark demands Scala's own Serializable of a
   * coalescer, which only Scala 2.12 has as a class, so this inherits whichever there is from
   * Partitioner.
   */
  private static final class Grouping extends Partitioner implements PartitionCoalescer {
    private static final long serialVersionUID = 1;

    private final int ranks;
    private final int partitions;
    private final String[] locations;

    Grouping(int ranks, int partitions, List<String> locations) {
      this.ranks = ranks;
      this.partitions = partitions;
      this.locations = Arrays.copyOf(locations.toArray(String[]::new), ranks);
    }

    @Override
    public int numPartitions() {
      return ranks;
    }

    @Override
    public int getPartition(Object index) {
      return (int) ((long) (Integer) index * ranks / partitions);
    }

    @Override
    public PartitionGroup[] coalesce(int maxPartitions, RDD<?> parent) {
      PartitionGroup[] groups = new PartitionGroup[ranks];
      Arrays.setAll(groups, rank -> new PartitionGroup(Option.apply(locations[rank])));
      for (Partition partition : parent.partitions()) {
        append(groups[getPartition(partition.index())], partition);
      }
      return groups;
    }
  }

  /**
   * Scala's {@code +=} returns one type in 2.12 and another in 2.13, so a direct call would not
   * link.
   */
  private static void append(PartitionGroup group, Partition partition) {
    try {
      MethodUtils.invokeMethod(group.partitions(), "$plus$eq", partition);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("JCCL cannot group partitions in this version of Spark", e);
    }
  }
}
