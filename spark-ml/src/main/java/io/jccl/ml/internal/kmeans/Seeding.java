package io.jccl.ml.internal.kmeans;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.ml.internal.blocks.BlockProducts;
import io.jccl.ml.internal.blocks.LocalBlocks;
import io.jccl.ml.internal.blocks.RowBlock;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.mllib.clustering.LocalKMeans;
import org.apache.spark.mllib.clustering.VectorWithNorm;
import org.apache.spark.util.random.BernoulliSampler;
import org.apache.spark.util.random.SamplingUtils;
import org.apache.spark.util.random.XORShiftRandom;
import scala.reflect.ClassTag$;

/**
 * Chooses the first centers. The random draws are those of MLlib, made by Spark's own classes for
 * each row's position in its partition. So a seed gives the centers that MLlib would choose from
 * the same DataFrame, whichever ranks hold the rows.
 *
 * <p>Every rank must call the same method, and gets the same centers: k distinct rows or means, or
 * fewer if too few were drawn.
 */
record Seeding(LocalBlocks rows, int k, long seed, boolean isCosine) {
  /** MLlib clusters the candidates in at most this many iterations. */
  private static final int LOCAL_ITERATIONS = 30;

  private record Draw(long id, double uniform, double distance) {}

  List<Vector> random() {
    return rows.fetch(sampleIds(k)).stream().distinct().toList();
  }

  /**
   * Runs k-means|| (Bahmani et al., "Scalable K-Means++", 2012). Each step draws about 2k rows as
   * candidates, by their distance from the earlier ones. The candidates, weighted by the rows that
   * are nearest to each, are then clustered.
   */
  List<Vector> parallel(int steps) {
    List<Vector> drawn = new ArrayList<>(rows.fetch(sampleIds(1)));
    for (int step = 0; step < steps; step++) {
      drawn.addAll(rows.fetch(drawByDistance(new Centers(drawn, isCosine), step)));
    }
    List<Vector> candidates = drawn.stream().distinct().toList();
    if (candidates.size() <= k) {
      return candidates;
    }
    double[] weights = new double[candidates.size()];
    try (var products = new BlockProducts(rows, candidates.size())) {
      new Centers(candidates, isCosine)
          .forEachNearest(products, (block, row, center, distance) -> weights[center]++);
    }
    Communicator communicator = rows.communicator();
    communicator.allReduce(weights, ReduceOp.SUM);
    // Only one rank clusters, since Spark's BLAS may round differently on each processor.
    double[][] centers =
        communicator.rank() == 0 ? cluster(candidates, weights) : new double[k][rows.features()];
    Stream.of(centers).forEach(center -> communicator.broadcast(Buffer.of(center), 0));
    return Stream.of(centers).map(Vectors::dense).toList();
  }

  private double[][] cluster(List<Vector> candidates, double[] weights) {
    VectorWithNorm[] points =
        candidates.stream()
            .map(each -> new VectorWithNorm(each.toArray()))
            .toArray(VectorWithNorm[]::new);
    return Stream.of(LocalKMeans.kMeansPlusPlus(0, points, weights, k, LOCAL_ITERATIONS))
        .map(center -> center.vector().toArray())
        .toArray(double[][]::new);
  }

  /** Returns the seed that MLlib derives from the Param, for all of its draws. */
  private int drawSeed() {
    return new XORShiftRandom(seed).nextInt();
  }

  /**
   * A row is drawn with a probability that is its fraction of the sum of all distances, times 2k.
   * That sum is known only at the end, so the pass keeps the rows that the sum so far would draw.
   * They are few, and include all that the whole sum draws.
   */
  private long[] drawByDistance(Centers candidates, int step) {
    var visitor =
        new Centers.NearestVisitor() {
          final List<Draw> kept = new ArrayList<>();
          double sum;
          private int partition = -1;
          private long position;
          private Random uniforms = new XORShiftRandom(0);

          @Override
          public void visit(RowBlock block, int row, int center, double distance) {
            if (block.partition() != partition) {
              partition = block.partition();
              position = 0;
              uniforms = new XORShiftRandom(drawSeed() ^ (step << 16) ^ partition);
            }
            double uniform = 0;
            // The draws for the rows that other ranks hold are skipped.
            for (; position <= block.positionInPartition(row); position++) {
              uniform = uniforms.nextDouble();
            }
            sum += distance;
            if (isDrawn(uniform, distance, sum)) {
              kept.add(new Draw(block.id(row), uniform, distance));
            }
          }
        };
    try (var products = new BlockProducts(rows, candidates.count())) {
      candidates.forEachNearest(products, visitor);
    }
    double sum = rows.communicator().allReduce(visitor.sum, ReduceOp.SUM);
    long[] own =
        visitor.kept.stream()
            .filter(draw -> isDrawn(draw.uniform, draw.distance, sum))
            .mapToLong(Draw::id)
            .toArray();
    return rows.communicator().allGatherObjects(own).stream()
        .flatMapToLong(LongStream::of)
        .sorted()
        .toArray();
  }

  private boolean isDrawn(double uniform, double distance, double sum) {
    return uniform < 2 * distance * k / sum;
  }

  /**
   * Returns the ids of the rows that {@code RDD.takeSample} would return, which depend only on the
   * sizes of the partitions.
   */
  private long[] sampleIds(int count) {
    long total = rows.firstIdOf(rows.partitions());
    var random = new Random(drawSeed());
    List<Long> ids =
        count >= total
            ? LongStream.range(0, total).boxed().collect(Collectors.toCollection(ArrayList::new))
            : new ArrayList<>();
    while (ids.size() < Math.min(count, total)) {
      ids =
          bernoulliSample(
              SamplingUtils.computeFractionForSampleSize(count, total, false), random.nextInt());
    }
    Collections.shuffle(ids, random);
    return ids.stream().limit(count).mapToLong(id -> id).toArray();
  }

  private List<Long> bernoulliSample(double fraction, long sampleSeed) {
    var seeds = new Random(sampleSeed);
    List<Long> ids = new ArrayList<>();
    for (int partition = 0; partition < rows.partitions(); partition++) {
      var sampler = new BernoulliSampler<>(fraction, ClassTag$.MODULE$.apply(Object.class));
      sampler.setSeed(seeds.nextLong());
      for (long id = rows.firstIdOf(partition); id < rows.firstIdOf(partition + 1); id++) {
        if (sampler.sample() > 0) {
          ids.add(id);
        }
      }
    }
    return ids;
  }
}
