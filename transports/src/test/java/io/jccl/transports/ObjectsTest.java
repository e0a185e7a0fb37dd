package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class ObjectsTest {
  record Vocabulary(String language, Map<String, Integer> counts, double[] weights) {}

  static final class Node {
    final String name;
    Node next;

    Node(String name) {
      this.name = name;
    }
  }

  @Test
  void everyRankGetsTheRootsObject() {
    List<Object> values =
        Arrays.asList(
            null,
            "größe ".repeat(100_000),
            new Vocabulary("en", Map.of("a", 1), new double[] {0.5}),
            List.of(new BigDecimal("1.10"), Instant.EPOCH, new UUID(1, 2), Optional.of(3)),
            Collections.unmodifiableMap(new HashMap<>(Map.of("k", List.of(1)))),
            Collections.unmodifiableList(new ArrayList<>(List.of(1, 2))));
    Ranks.run(
        3,
        Route.SOCKET.options(),
        comm -> {
          for (Object value : values) {
            Object received = comm.broadcastObject(comm.rank() == 2 ? value : null, 2);
            assertThat(Optional.ofNullable(received))
                .usingRecursiveComparison()
                .isEqualTo(Optional.ofNullable(value));
          }
          assertThat(comm.broadcastObject(new Random(comm.rank()), 1).nextLong())
              .isEqualTo(new Random(1).nextLong());
        });
  }

  @Test
  void gatheredObjectsComeInRankOrderWithTheirCycles() {
    Ranks.run(
        4,
        Map.of(),
        comm -> {
          Node node = new Node("n".repeat(comm.rank() * 1000));
          node.next = node;
          List<Node> nodes = comm.allGatherObjects(comm.rank() == 1 ? null : node);
          assertThat(nodes)
              .map(each -> each == null ? -1 : each.name.length())
              .containsExactly(0, -1, 2000, 3000);
          assertThat(nodes.get(3).next).isSameAs(nodes.get(3));
        });
  }

  @Test
  void anObjectThatCannotBeWrittenIsNamedBeforeAnythingIsSent() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          if (comm.rank() == 0) {
            assertThatIllegalArgumentException()
                .isThrownBy(() -> comm.broadcastObject(new Thread(), 0))
                .withMessageContaining("java.lang.Thread");
          }
          assertThat(comm.<Integer>broadcastObject(comm.rank(), 0)).isZero();
        });
  }
}
