package io.jccl.examples;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.spark.Jccl;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.SparkSession;

/**
 * Lloyd's k-means on the collectives alone: one Spark stage, and one all-reduce per round. Its
 * arguments are a file with a point's comma-separated coordinates on each line, and k.
 */
public final class KMeans {
  private static final int MAX_ROUNDS = 300;

  /** The {@code cost} is the sum of the squared distances from each point to its centre. */
  record Clustering(double[][] centres, double cost, int rounds) implements Serializable {}

  private KMeans() {}

  public static void main(String[] args) {
    try (SparkSession spark = SparkSession.builder().appName("k-means").getOrCreate()) {
      JavaRDD<double[]> points =
          spark
              .read()
              .textFile(args[0])
              .javaRDD()
              .map(line -> Arrays.stream(line.split(",")).mapToDouble(Double::valueOf).toArray());
      Clustering result = cluster(points, Integer.parseInt(args[1]), 2);
      Arrays.stream(result.centres()).map(Arrays::toString).forEach(System.out::println);
      System.out.printf(Locale.ROOT, "cost %.1f after %d rounds%n", result.cost(), result.rounds());
    }
  }

  static Clustering cluster(JavaRDD<double[]> points, int k, int ranks) {
    return Jccl.on(points).ranks(ranks).run((comm, rows) -> onRank(comm, rows, k)).get(0);
  }

  private static Clustering onRank(Communicator comm, Iterator<double[]> rows, int k) {
    List<double[]> points = new ArrayList<>();
    rows.forEachRemaining(points::add);
    double[][] centres = initialCentres(comm, points, k);
    int width = centres[0].length;
    for (int round = 1; ; round++) {
      // For each centre, the array holds the sum of its points and then their count. The last
      // element is the cost.
      double[] totals = new double[k * (width + 1) + 1];
      for (double[] point : points) {
        int nearest = nearest(centres, k, point);
        for (int i = 0; i < width; i++) {
          totals[nearest * (width + 1) + i] += point[i];
        }
        totals[nearest * (width + 1) + width]++;
        totals[totals.length - 1] += squaredDistance(centres[nearest], point);
      }
      comm.allReduce(totals, ReduceOp.SUM);

      double[][] moved = centres.clone();
      for (int centre = 0; centre < k; centre++) {
        int from = centre * (width + 1);
        double count = totals[from + width];
        if (count > 0) {
          moved[centre] = Arrays.stream(totals, from, from + width).map(x -> x / count).toArray();
        }
      }
      // All ranks get the same bits from an all-reduce, so all stop in the same round.
      if (Arrays.deepEquals(moved, centres) || round == MAX_ROUNDS) {
        return new Clustering(centres, totals[totals.length - 1], round);
      }
      centres = moved;
    }
  }

  /**
   * Picks the initial centres by farthest-first traversal: each is the point, on any rank, that is
   * farthest from the centres picked before it.
   */
  private static double[][] initialCentres(Communicator comm, List<double[]> points, int k) {
    int[] width = {points.isEmpty() ? 0 : points.get(0).length};
    comm.allReduce(width, ReduceOp.MAX);
    if (width[0] == 0 || points.stream().anyMatch(point -> point.length != width[0])) {
      throw new IllegalArgumentException("Expected at least one point, and all of one length");
    }
    double[][] centres = new double[k][width[0]];
    for (int next = 0; next < k; next++) {
      double farthest = -1;
      for (double[] point : points) {
        double gap = next == 0 ? 0 : squaredDistance(centres[nearest(centres, next, point)], point);
        if (gap > farthest) {
          farthest = gap;
          centres[next] = point.clone();
        }
      }
      double[] distances = new double[comm.size()];
      comm.allGather(Buffer.of(new double[] {farthest}), Buffer.of(distances));
      int winner = 0;
      for (int rank = 1; rank < distances.length; rank++) {
        winner = distances[rank] > distances[winner] ? rank : winner;
      }
      comm.broadcast(Buffer.of(centres[next]), winner);
    }
    return centres;
  }

  /**
   * Returns the index of the centre that is nearest to the point, among the first {@code count}.
   */
  private static int nearest(double[][] centres, int count, double[] point) {
    int nearest = 0;
    double least = Double.POSITIVE_INFINITY;
    for (int centre = 0; centre < count; centre++) {
      double distance = squaredDistance(centres[centre], point);
      if (distance < least) {
        least = distance;
        nearest = centre;
      }
    }
    return nearest;
  }

  private static double squaredDistance(double[] a, double[] b) {
    double sum = 0;
    for (int i = 0; i < a.length; i++) {
      sum += (a[i] - b[i]) * (a[i] - b[i]);
    }
    return sum;
  }
}
