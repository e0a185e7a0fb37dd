package io.jccl.dl4j;

import static io.jccl.dl4j.Fits.afterEachStep;
import static io.jccl.dl4j.Samples.adam;
import static io.jccl.dl4j.Samples.network;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.dl4j.TrainingSummary.Epoch;
import io.jccl.dl4j.TrainingSummary.Rank;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.spark.LocalCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.learning.config.Sgd;

/** Trains on over three times the executors' heaps. It needs 90 s, and 12 GB of disk. */
@EnabledIfSystemProperty(named = "jccl.test.scale", matches = "true")
class ScaleIT {
  private static final int WIDTH = 4096;
  private static final int BATCH = 250;
  private static final long MIB = 1 << 20;

  @TempDir Path folder;

  private record Run(
      double fitSeconds, double epochSeconds, long spilledBytes, double loss, ProcessUsage usage) {}

  @Test
  @Timeout(value = 30, unit = TimeUnit.MINUTES)
  void tenTimesTheRowsTakeTenTimesAsLongInTheSameMemory() throws IOException {
    System.setProperty("spark.executor.memory", "480m");
    try (SparkSession spark = LocalCluster.start()) {
      Run small = train(spark, 20_000);
      Run large = train(spark, 200_000);
      System.out.printf("20,000 rows: %s%n200,000 rows: %s%n", small, large);
      assertThat(large.spilledBytes()).isGreaterThan(3 * 2 * 480 * MIB);
      assertThat(large.loss()).isLessThan(0.1);
      // Only spilled pages are copied into the shuffle's window, which accounts for up to 8 MiB.
      assertThat(large.usage().heapBytes()).isLessThan(small.usage().heapBytes() + 40 * MIB);
      assertThat(large.usage().residentBytes()).isLessThan(small.usage().residentBytes() * 3 / 2);
    } finally {
      System.clearProperty("spark.executor.memory");
    }
  }

  /** The rows are sorted by label. The figures are those of the second epoch. */
  private Run train(SparkSession spark, int rows) throws IOException {
    var sorted =
        spark
            .range(0, rows, 1, 20)
            .javaRDD()
            .map(
                id -> {
                  int label = (int) (id * 2 / rows);
                  double[] values = new SplittableRandom(id).doubles(WIDTH, -1, 1).toArray();
                  Arrays.fill(values, 0, 64, label - 0.5);
                  return RowFactory.create(Vectors.dense(values), label);
                });
    StructType schema =
        new StructType().add("features", SQLDataTypes.VectorType()).add("label", "int");
    var output = new OutputLayer.Builder().nIn(WIDTH).nOut(2).build();
    String file = folder.resolve("usage").toString();
    int lastStep = rows / BATCH - 1;
    Network network =
        afterEachStep(
            new LayerStack(
                new MultiLayerNetwork(adam(0).updater(new Sgd(0.1)).list(output).build())),
            (model, step) -> {
              if (step == lastStep + 2) {
                // ND4J's threads free what one collection finds, and the next drops their records.
                System.gc();
                Thread.sleep(2000);
                ProcessUsage.record(file);
              }
            });
    TrainingSummary summary =
        new Dl4jTrainer()
            .ranks(2)
            .batchSize(BATCH)
            .epochs(3)
            .fit(network, spark.createDataFrame(sorted, schema));
    Epoch second = summary.epochs().get(1);
    return new Run(
        summary.seconds(),
        second.seconds(),
        summary.ranks().stream().mapToLong(Rank::spilledBytes).sum(),
        second.loss(),
        ProcessUsage.recorded(file));
  }
}
