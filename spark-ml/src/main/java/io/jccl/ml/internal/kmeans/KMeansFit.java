package io.jccl.ml.internal.kmeans;

import io.jccl.ReduceOp;
import io.jccl.ml.internal.blocks.BlockAlgorithm;
import io.jccl.ml.internal.blocks.BlockProducts;
import io.jccl.ml.internal.blocks.BlockSpec;
import io.jccl.ml.internal.blocks.LocalBlocks;
import io.jccl.ml.internal.blocks.ModelSize;
import io.jccl.training.internal.checkpoint.Iterate;
import io.jccl.training.internal.iterative.Iterations;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/**
 * Lloyd's algorithm. Every rank computes the next centers from the same all-reduced sums, in Java's
 * arithmetic, which rounds alike on all processors. So all ranks keep the same centers, and stop
 * together.
 *
 * @param initSteps the steps of k-means||, or 0 to start from random rows
 */
public record KMeansFit(int k, int initSteps, long seed, double tolerance, boolean isCosine)
    implements BlockAlgorithm<KMeansFit.Clustering> {

  /**
   * What MLlib's model and its summary are made of.
   *
   * @param cost the weighted sum of the distances in the last iteration, before that moved the
   *     centers
   */
  public record Clustering(double[][] centers, double cost, int iterations)
      implements Serializable {}

  /** The centers that a run of the ranks starts from, and the iterations that have led to them. */
  private record Start(Centers centers, int iterations) {}

  @Override
  public Clustering fit(LocalBlocks rows, BlockSpec spec, Iterations iterations)
      throws IOException {
    List<Start> own = new ArrayList<>();
    Optional<Iterate> earlier =
        iterations.resume(
            2L * k * rows.features() * Double.BYTES,
            in -> readMeans(in, rows.features()).ifPresent(own::add));
    Optional<Start> resumed =
        earlier.map(iterate -> startAt(iterate, rows, iterations)).or(own.stream()::findFirst);
    resumed.ifPresent(
        saved -> iterations.warn("Resuming after %d iterations".formatted(saved.iterations)));
    Start start = resumed.orElseGet(() -> new Start(new Centers(firstCenters(rows), isCosine), 0));
    Centers centers = start.centers;
    int done = start.iterations;
    double cost = 0;
    // The sums are each center's rows, then each center's weight, and last the cost.
    double[] sums = new double[ModelSize.require(rows.features() + 1L, centers.count(), 2) + 1];
    try (var products = new BlockProducts(rows, centers.count())) {
      for (boolean isLast = done == iterations.maxIterations(); !isLast; ) {
        sumByNearest(centers, products, sums);
        rows.communicator().allReduce(sums, ReduceOp.SUM);
        cost = sums[sums.length - 1];
        if (earlier.isPresent() && done == start.iterations) {
          iterations.requireSameFit(earlier.get().hasObjective(cost));
        }
        boolean hasConverged = divideIntoMeans(sums, centers, spec);
        // A later fit checks its rows by the cost, so it gets the centers that have that cost. A
        // restart of this fit gets the means instead, so that it repeats no iteration.
        var iterate = new Iterate(done, new double[] {cost}, centers.matrix());
        int iteration = ++done;
        isLast = hasConverged || done == iterations.maxIterations();
        iterations.finish(
            done, cost, isLast, () -> iterate, out -> writeMeans(sums, centers, iteration, out));
        centers.setAll(sums);
      }
    }
    return new Clustering(
        IntStream.range(0, centers.count()).mapToObj(centers::get).toArray(double[][]::new),
        cost,
        done);
  }

  /** Seeding may give fewer than k centers. Every rank must call this. */
  private List<Vector> firstCenters(LocalBlocks rows) {
    var seeding = new Seeding(rows, k, seed, isCosine);
    return initSteps == 0 ? seeding.random() : seeding.parallel(initSteps);
  }

  /**
   * Goes on from an earlier fit's centers. Fewer than k are accepted only if this fit's seeding
   * gives as few, since they are otherwise those of a smaller k.
   */
  private Start startAt(Iterate earlier, LocalBlocks rows, Iterations iterations) {
    int count = earlier.point().length / rows.features();
    iterations.requireSameFit(
        earlier.point().length == count * rows.features()
            && earlier.iterations() < iterations.maxIterations()
            && (count == k || (count < k && count == firstCenters(rows).size())));
    return new Start(Centers.ofMatrix(earlier.point(), count, isCosine), earlier.iterations());
  }

  /** Writes the part of a checkpoint that only this fit reads: one mean for each center. */
  private static void writeMeans(
      double[] means, Centers centers, int iterations, OutputStream checkpoint) throws IOException {
    var out = new DataOutputStream(checkpoint);
    out.writeInt(centers.features());
    out.writeInt(centers.count());
    out.writeInt(iterations);
    for (int i = 0; i < centers.count() * centers.features(); i++) {
      out.writeDouble(means[i]);
    }
  }

  /** Returns nothing if the query has given rows of another size since the restart. */
  private Optional<Start> readMeans(InputStream checkpoint, int features) throws IOException {
    var in = new DataInputStream(checkpoint);
    if (in.readInt() != features) {
      return Optional.empty();
    }
    int count = in.readInt();
    int iterations = in.readInt();
    List<Vector> means = new ArrayList<>();
    for (int center = 0; center < count; center++) {
      double[] mean = new double[features];
      for (int feature = 0; feature < features; feature++) {
        mean[feature] = in.readDouble();
      }
      means.add(Vectors.dense(mean));
    }
    return Optional.of(new Start(new Centers(means, isCosine), iterations));
  }

  private void sumByNearest(Centers centers, BlockProducts products, double[] sums) {
    int features = centers.features();
    int firstWeight = centers.count() * features;
    Arrays.fill(sums, 0);
    centers.forEachNearest(
        products,
        (block, row, center, distance) -> {
          double weight = block.weight(row);
          block.addRowTo(
              sums,
              center * features,
              row,
              isCosine ? weight / Math.sqrt(block.label(row)) : weight);
          sums[firstWeight + center] += weight;
          sums[sums.length - 1] += weight * distance;
        });
  }

  /**
   * Replaces the sum of each center's rows by their mean, or by the center itself if it has no
   * rows. Returns whether every mean is within the tolerance of its center.
   */
  private boolean divideIntoMeans(double[] sums, Centers centers, BlockSpec spec) {
    int features = centers.features();
    boolean hasConverged = true;
    for (int center = 0; center < centers.count(); center++) {
      int start = center * features;
      double weight = sums[centers.count() * features + center];
      if (weight == 0) {
        System.arraycopy(centers.get(center), 0, sums, start, features);
        continue;
      }
      double divisor =
          isCosine
              ? Math.sqrt(
                  Arrays.stream(sums, start, start + features).map(each -> each * each).sum())
              : weight;
      if (divisor == 0) {
        throw BlockSpec.refusal(
            spec.features(),
            "a cluster of vectors that cancel out",
            "a mean direction, for the cosine distance");
      }
      for (int i = start; i < start + features; i++) {
        sums[i] /= divisor;
      }
      hasConverged &= centers.isWithin(tolerance, center, sums, start);
    }
    return hasConverged;
  }
}
