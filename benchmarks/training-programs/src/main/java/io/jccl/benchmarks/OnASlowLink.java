package io.jccl.benchmarks;

import static io.jccl.ElementType.BFLOAT16;
import static io.jccl.ElementType.FLOAT16;
import static io.jccl.ElementType.FLOAT32;

import io.jccl.ElementType;
import io.jccl.dl4j.Dl4jTrainer;
import io.jccl.examples.FashionMnist;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.dataset.DataSet;

/**
 * The trainer with and without overlap and compression. The arguments are the data's folder and the
 * rounds. In each, every contender trains its own network on, with the same next rows.
 */
public final class OnASlowLink {
  private static final int ROWS_PER_ROUND = 80 * Task.RANKS * Task.BATCH;

  private static final class Contender {
    final String cells;
    final Dl4jTrainer trainer;
    final MultiLayerNetwork network = Task.network();
    int round;

    Contender(boolean sharded, boolean overlap, ElementType wire) {
      cells = "%s | %s | %s".formatted(wire, sharded ? "yes" : "no", overlap ? "yes" : "no");
      trainer = Task.trainer().shardUpdater(sharded).overlap(overlap).compression(wire);
    }

    double train(SparkSession spark, List<byte[]> images) {
      int first = round++ % (images.size() / ROWS_PER_ROUND) * ROWS_PER_ROUND;
      var rows = FashionMnist.frameOf(spark, images.subList(first, first + ROWS_PER_ROUND));
      return Task.stepMillis(trainer.fit(network, rows));
    }
  }

  private OnASlowLink() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    List<byte[]> images = FashionMnist.read(Path.of(args[0]), "train");
    DataSet test = Task.batchOf(FashionMnist.read(Path.of(args[0]), "t10k"));
    List<Contender> contenders =
        List.of(
            new Contender(false, false, FLOAT32),
            new Contender(false, true, FLOAT32),
            new Contender(true, false, FLOAT32),
            new Contender(true, true, FLOAT32),
            new Contender(false, false, FLOAT16),
            new Contender(false, true, FLOAT16),
            new Contender(false, true, BFLOAT16));
    var rounds = new Rounds();
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      Task.awaitExecutors(JavaSparkContext.fromSparkContext(spark.sparkContext()));
      new Rounds()
          .add("warm-up", () -> new Contender(true, true, FLOAT16).train(spark, images))
          .run(1);
      contenders.forEach(each -> rounds.add(each.cells, () -> each.train(spark, images)));
      rounds.run(Integer.parseInt(args[1]));
    }
    System.out.println(
        "| Wire | Sharded | Overlap | A step, ms | Accuracy |\n|---|---|---|--:|--:|");
    for (Contender each : contenders) {
      System.out.printf(
          Locale.ROOT,
          "| %s | %s | %.4f |%n",
          each.cells,
          rounds.describe(each.cells),
          Task.accuracy(each.network, test));
    }
  }
}
