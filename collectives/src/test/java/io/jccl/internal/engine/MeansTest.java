package io.jccl.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.ReduceOp;
import io.jccl.testing.Means;
import io.jccl.testing.Ranks;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MeansTest {
  private static final String RING = "level0:null;level1:ring";

  private static void run(int ranks, int perHost, String algorithm, Ranks.Body body) {
    Ranks.run(
        ranks,
        rank ->
            Map.of(
                "JCCL_HOST_ID",
                "host" + rank / perHost,
                "HCCL_ALGO",
                algorithm,
                "HCCL_DETERMINISTIC",
                "true"),
        body);
  }

  @ParameterizedTest
  @CsvSource({"1,1,''", "2,2,''", "3,3,''", "6,3,''", "5,3,''", "7,7," + RING})
  void aMeanFitsItsTypeAndKeepsTinyValues(int ranks, int perHost, String algorithm) {
    run(ranks, perHost, algorithm, Means::checkAllTypes);
  }

  @Test
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void aMeanIsAsAccurateOn48Ranks() {
    run(48, 48, RING, Means::checkAllTypes);
  }

  @Test
  void aMeanOfOrdinaryFloatsIsTheirSumDividedByTheRankCount() {
    run(
        3,
        3,
        "",
        comm -> {
          double[] sums = new Random(comm.rank()).doubles(70_001, -1, 1).toArray();
          // One huge element takes its neighbours off the kernel's fast path.
          sums[500] = 0x1p1020;
          double[] means = sums.clone();
          comm.allReduce(sums, ReduceOp.SUM);
          comm.allReduce(means, ReduceOp.AVG);
          for (int i = 0; i < sums.length; i++) {
            sums[i] /= 3;
          }
          assertThat(means).isEqualTo(sums);
        });
  }

  @Test
  void theLargestValuesOfOppositeSignsCancel() {
    run(
        4,
        4,
        RING,
        comm -> {
          float[] values = new float[4];
          Arrays.fill(values, comm.rank() < 2 ? Float.MAX_VALUE : -Float.MAX_VALUE);
          comm.allReduce(values, ReduceOp.AVG);
          assertThat(values).containsOnly(0);
        });
  }
}
