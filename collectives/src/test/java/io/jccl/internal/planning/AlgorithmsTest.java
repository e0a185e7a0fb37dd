package io.jccl.internal.planning;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.testing.Checks;
import io.jccl.testing.Ranks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs every algorithm through the engine, on layouts of two and three levels. */
class AlgorithmsTest {
  // A rank is its superpod's letter and its server's digit.
  private static final String TWO_LEVELS = "a0 a1 a2 a0 a2 a1";
  private static final String THREE_LEVELS = "a0 b2 a1 a0 b3 b2 b3 a1";
  private static final String UNEQUAL = "a0 a1 a1 a0 a1";

  private static IntFunction<Map<String, String>> placed(
      String layout, Map<String, String> options) {
    return rank -> {
      String place = layout.split(" ")[rank];
      Map<String, String> all = new HashMap<>(options);
      all.put("HCCL_LOGIC_SUPERPOD_ID", place.substring(0, 1));
      all.put("JCCL_HOST_ID", place);
      return all;
    };
  }

  private static void run(String layout, Map<String, String> options, Ranks.Body body) {
    Ranks.run(layout.split(" ").length, placed(layout, options), body);
  }

  static Stream<Arguments> everyAlgorithmAndLayout() {
    return Stream.of(
            "ring H-D_R NHR NHR_V1 NB AHC AHC_BROKE pipeline pairwise fullmesh Tree".split(" "))
        .flatMap(
            algorithm ->
                Stream.of(TWO_LEVELS, THREE_LEVELS, UNEQUAL)
                    .filter(layout -> !(algorithm.equals("pipeline") && layout.equals(UNEQUAL)))
                    .map(layout -> Arguments.of(algorithm, layout)));
  }

  @Tag("HCCL_ALGO")
  @Tag("MCCL_ALGO")
  @ParameterizedTest
  @MethodSource("everyAlgorithmAndLayout")
  void aForcedAlgorithmRunsAndEveryOperatorIsRight(String algorithm, String layout) {
    Map<String, String> options =
        algorithm.equals("Tree")
            ? Map.of("MCCL_ALGO", "Tree")
            : Map.of("HCCL_ALGO", "level1:%1$s;level2:%1$s".formatted(algorithm));
    run(
        layout,
        options,
        comm -> {
          for (ElementType type : new ElementType[] {ElementType.FLOAT32, ElementType.INT8}) {
            Checks checks = new Checks(comm, type);
            for (int count : new int[] {2, 5_003}) {
              int root = count % comm.size();
              checks.reductions(count, count == 2 ? ReduceOp.MIN : ReduceOp.AVG, root, count == 2);
              checks.copies(count, root, count != 2);
            }
          }
          Checks checks = new Checks(comm, ElementType.INT64);
          if (algorithm.equals("pairwise")) {
            checks.allToAll(3);
          } else {
            checks.allReduce(200_003, ReduceOp.SUM, true);
          }
          assertThat(comm.lastAlgorithms()).hasSize(3).contains(algorithm);
        });
  }

  @Test
  void relayedAndScratchBlocksSurviveManyPasses() {
    run(
        "a0 a1 a0 a1",
        Map.of("HCCL_ALGO", "level1:pipeline"),
        comm -> {
          Checks checks = new Checks(comm, ElementType.INT64);
          checks.allToAll(420_001);
          assertThat(comm.lastAlgorithms()).contains("pipeline");
          checks.reduceScatter(420_001, ReduceOp.SUM, false);
          assertThat(comm.lastAlgorithms()).contains("pipeline");
        });
  }

  @Tag("HCCL_LOGIC_SUPERPOD_ID")
  @Tag("JCCL_SUPERPOD_MAP")
  @Test
  void superpodsComeFromEachRanksIdOrFromAMapOfHosts() {
    Ranks.Body usesLevel2 =
        comm -> {
          comm.allReduce(new int[100], ReduceOp.SUM);
          assertThat(comm.lastAlgorithms().get(2)).isEqualTo("H-D_R");
        };
    run("a0 b1", Map.of(), usesLevel2);
    Ranks.run(
        2,
        rank -> Map.of("JCCL_HOST_ID", "host" + rank, "JCCL_SUPERPOD_MAP", "host0=a,*=b"),
        usesLevel2);
  }

  @Test
  void aSubstituteShowsInWhatRan() {
    run(
        TWO_LEVELS,
        Map.of("HCCL_ALGO", "broadcast=level1:AHC/allreduce=level1:NB"),
        comm -> {
          assertThat(comm.lastAlgorithms()).isEmpty();
          comm.broadcast(Buffer.of(new int[100]), 0);
          assertThat(comm.lastAlgorithms().get(1)).isEqualTo("NHR");
          comm.allReduce(new int[100], ReduceOp.SUM);
          assertThat(comm.lastAlgorithms().get(1)).isEqualTo("NB");
        });
  }

  @Test
  void allRanksChooseAlikeFromWhatWasMeasured() {
    Set<List<List<String>>> choices = ConcurrentHashMap.newKeySet();
    run(
        THREE_LEVELS,
        Map.of(),
        comm -> {
          List<List<String>> ran = new ArrayList<>();
          for (int count = 1; count < 1 << 20; count *= 8) {
            comm.allReduce(new float[count], ReduceOp.SUM);
            ran.add(comm.lastAlgorithms());
          }
          choices.add(ran);
        });
    assertThat(choices).hasSize(1);
  }

  @Tag("HCCL_DETERMINISTIC")
  @Test
  void strictGivesTheSameBitsOnAnyLayoutWholeOrInPieces() {
    Set<String> strict = ConcurrentHashMap.newKeySet();
    Set<String> loose = ConcurrentHashMap.newKeySet();
    for (String layout : List.of("a0 a0 a0 a0 a0 a0", TWO_LEVELS, "a0 b1 b1 b2 a0 b1")) {
      run(layout, Map.of("HCCL_DETERMINISTIC", "strict"), comm -> sumInThreeWays(comm, strict));
    }
    run(TWO_LEVELS, Map.of("HCCL_ALGO", "level1:ring"), comm -> sumInThreeWays(comm, loose));
    assertThat(strict).hasSize(1);
    assertThat(loose).as("this data shows the order of a sum").hasSizeGreaterThan(1);
  }

  private static void sumInThreeWays(Communicator comm, Set<String> results) {
    int count = 6 * 5_000;
    Random random = new Random(comm.rank());
    float[] input = new float[count];
    for (int i = 0; i < count; i++) {
      input[i] = (float) Math.scalb(random.nextGaussian(), random.nextInt(16));
    }
    float[] whole = input.clone();
    comm.allReduce(whole, ReduceOp.SUM);
    float[] pieces = input.clone();
    for (int at = 0, length = 1; at < count; at += length, length *= 3) {
      comm.allReduce(Buffer.of(pieces).slice(at, Math.min(length, count - at)), ReduceOp.SUM);
    }
    Buffer scattered = Buffer.of(input);
    Buffer own = scattered.slice(comm.rank() * 5_000L, 5_000);
    comm.reduceScatter(scattered, own, ReduceOp.SUM);
    comm.allGather(own, scattered);
    Collections.addAll(
        results, Arrays.toString(whole), Arrays.toString(pieces), Arrays.toString(input));
  }
}
