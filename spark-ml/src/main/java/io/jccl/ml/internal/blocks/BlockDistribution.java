package io.jccl.ml.internal.blocks;

import io.jccl.ml.internal.blocks.RowBlock.Header;
import io.jccl.spark.internal.job.SparkCluster;
import io.jccl.training.internal.rows.Packing;
import java.util.Iterator;
import java.util.function.Supplier;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.ArrayType;
import scala.Tuple2;
import scala.reflect.ClassTag$;

/**
 * Plans, on the driver, how the rows of a fit are packed and reach the ranks. With a partition for
 * each rank nothing is shuffled. Otherwise whole blocks are shuffled, so that the shuffle handles
 * no single row.
 */
public final class BlockDistribution {
  private BlockDistribution() {}

  /**
   * Returns a cluster that gives each rank packed blocks, for {@link LocalBlocks}. It reads no
   * data.
   */
  public static SparkCluster<byte[]> cluster(Dataset<?> data, BlockSpec spec) {
    SparkCluster.refuseConnect(data);
    Dataset<Row> columns = spec.select(data);
    boolean holdsArrays =
        columns.schema().apply(BlockSpec.FEATURES).dataType() instanceof ArrayType;
    Supplier<JavaRDD<InternalRow>> rows = () -> columns.queryExecution().toRdd().toJavaRDD();
    return SparkCluster.derivedFrom(
        columns,
        rows,
        (ranks, mustShuffle) -> {
          JavaRDD<byte[]> blocks =
              rows.get()
                  .mapPartitionsWithIndex(
                      (partition, each) -> new BlockPacker(spec, holdsArrays, partition, each),
                      false);
          return mustShuffle ? SparkCluster.keepProfile(blocks, roundRobin(blocks, ranks)) : blocks;
        });
  }

  /**
   * Sends the blocks of each partition to the ranks in turn, beginning with a different rank for
   * each partition.
   */
  private static JavaRDD<byte[]> roundRobin(JavaRDD<byte[]> blocks, int ranks) {
    JavaPairRDD<Object, byte[]> keyed =
        blocks.mapPartitionsToPair(
            partition ->
                new Iterator<Tuple2<Object, byte[]>>() {
                  private int sent;

                  @Override
                  public boolean hasNext() {
                    return partition.hasNext();
                  }

                  @Override
                  public Tuple2<Object, byte[]> next() {
                    byte[] block = partition.next();
                    return new Tuple2<>(
                        Header.read(Packing.wrap(block)).partition() + sent++, block);
                  }
                });
    // Given these types, Spark shuffles with Kryo. Java's serialization would hold on to a hundred
    // blocks for each rank.
    return JavaPairRDD.fromRDD(
            keyed.rdd(),
            ClassTag$.MODULE$.<Object>apply(int.class),
            ClassTag$.MODULE$.<byte[]>apply(byte[].class))
        .partitionBy(new HashPartitioner(ranks))
        .values();
  }
}
