package io.jccl.internal.tuner;

import static io.jccl.internal.tuner.Planning.schedules;
import static io.jccl.internal.tuner.Planning.tuner;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.verify.Verifier;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NearnessTest {
  private static final List<String> HOSTS = List.of("a", "a", "a", "a", "b", "b", "b", "b");
  private static final List<String> PODS = Collections.nCopies(8, "");
  private static final Layout ALTERNATING =
      Layout.of(HOSTS, PODS, new int[] {0, 1, 0, 1, 1, 0, 1, 0});

  @Test
  void aRingVisitsEachNumaNodeOnce() {
    Choice ring =
        tuner(ALTERNATING, "HCCL_ALGO=level0:null;level1:ring")
            .estimates(Operator.ALL_GATHER, 1 << 20)
            .get(0)
            .choice();
    List<Integer> order = IntStream.iterate(0, rank -> next(ring, rank)).limit(9).boxed().toList();
    assertThat(order).containsExactly(0, 2, 1, 3, 5, 7, 4, 6, 0);
  }

  private static int next(Choice ring, int rank) {
    return ring.schedule(rank, 0).ops().stream()
        .filter(op -> op.target() instanceof Operand.Wire)
        .mapToInt(op -> ((Operand.Wire) op.target()).peer())
        .findFirst()
        .orElseThrow();
  }

  @ParameterizedTest
  @ValueSource(strings = {"5", "2x3", "2,3"})
  void everyCandidateIsRightInAnyOrder(String shape) {
    Random random = new Random(shape.hashCode());
    Layout packed = Layout.parse(shape);
    int ranks = packed.ranks();
    Layout layout =
        Layout.of(
            IntStream.range(0, ranks).mapToObj(rank -> "host" + packed.serverOf(rank)).toList(),
            Collections.nCopies(ranks, ""),
            IntStream.range(0, ranks).map(rank -> rank % 2 - rank / 3).toArray());
    assertThat(layout.servers()).isNotEqualTo(packed.servers());
    for (Operator operator : Operator.values()) {
      for (Choice choice : tuner(layout).candidates(operator, FoldLimit.ANY)) {
        assertThat(Verifier.violation(schedules(choice, ranks, random.nextInt(ranks))))
            .as("%s on %s", choice, layout.servers())
            .isEmpty();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"HCCL_DETERMINISTIC=true", "HCCL_DETERMINISTIC=strict"})
  void aDeterministicRunDoesNotDependOnIt(String assignment) {
    assertThat(ops(ALTERNATING, assignment)).isEqualTo(ops(Layout.of(HOSTS, PODS), assignment));
  }

  private static List<?> ops(Layout layout, String assignment) {
    Choice choice =
        tuner(layout, assignment).estimates(Operator.ALL_REDUCE, 1 << 24).get(0).choice();
    return schedules(choice, 8, 0).stream().map(schedule -> schedule.ops()).toList();
  }
}
