package io.jccl.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;

class KMeansIT {
  @Test
  void findsTheMeansOfGroupsThatAreSpreadOverRanksOneOfWhichHasNoPoints() {
    List<List<double[]>> shares =
        List.of(
            List.of(),
            List.of(new double[] {0, 0}, new double[] {100, 0}, new double[] {0, 53}),
            List.of(new double[] {2, 0}, new double[] {100, 4}, new double[] {0, 47}));
    var points =
        JavaSparkContext.fromSparkContext(SharedSpark.get().sparkContext())
            .parallelize(List.of(0, 1, 2), 3)
            .flatMap(rank -> shares.get(rank).iterator());
    KMeans.Clustering result = KMeans.cluster(points, 3, 3);
    assertThat(result.centres()).isDeepEqualTo(new double[][] {{1, 0}, {100, 2}, {0, 50}});
    assertThat(result.cost()).isEqualTo(2 * (1 + 4 + 9));
  }
}
