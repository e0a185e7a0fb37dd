package io.jccl.benchmarks;

import io.jccl.Buffer;
import io.jccl.ReduceOp;
import io.jccl.spark.Jccl;
import java.util.List;
import java.util.Random;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/** Two ways to give two executors the sum of their 4M floats. Each checks its result. */
final class Sums {
  private static final int FLOATS = 4_000_000;

  private final JavaSparkContext spark;
  private final JavaRDD<float[]> vectors;
  private final float lastOfSum = vectorOf(0)[FLOATS - 1] + vectorOf(1)[FLOATS - 1];
  private float[] sum = vectorOf(2);

  Sums(JavaSparkContext spark) {
    this.spark = spark;
    vectors = spark.parallelize(List.of(0, 1), 2).map(Sums::vectorOf).cache();
    Jccl.on(vectors).run((communicator, rows) -> rows.next().length);
  }

  private static float[] vectorOf(int seed) {
    var random = new Random(seed);
    float[] vector = new float[FLOATS];
    for (int i = 0; i < FLOATS; i++) {
      vector[i] = random.nextFloat();
    }
    return vector;
  }

  /** As MLlib iterates: one job both reads the last sum and makes the next. */
  double byTreeAggregate() {
    return Rounds.millisEach(
        8,
        () -> {
          Broadcast<float[]> last = spark.broadcast(sum);
          sum =
              vectors.treeAggregate(
                  new float[0],
                  (total, vector) -> plus(total, vector, last.value().length),
                  (total, vector) -> plus(total, vector, vector.length));
          last.destroy();
          check(sum, lastOfSum);
        });
  }

  private static float[] plus(float[] total, float[] vector, int length) {
    if (total.length == 0) {
      return vector.clone();
    }
    for (int i = 0; i < length; i++) {
      total[i] += vector[i];
    }
    return total;
  }

  /** Within one stage, on heap arrays. */
  double byAllReduce() {
    float expected = lastOfSum;
    return Jccl.on(vectors)
        .run(
            (communicator, rows) -> {
              var input = Buffer.of(rows.next());
              float[] output = new float[FLOATS];
              Runnable call = () -> communicator.allReduce(input, Buffer.of(output), ReduceOp.SUM);
              call.run();
              double millis = Rounds.millisEach(100, call);
              check(output, expected);
              return millis;
            })
        .get(0);
  }

  private static void check(float[] sum, float expected) {
    if (sum[FLOATS - 1] != expected) {
      throw new IllegalStateException("A sum is " + sum[FLOATS - 1] + ", not " + expected);
    }
  }
}
