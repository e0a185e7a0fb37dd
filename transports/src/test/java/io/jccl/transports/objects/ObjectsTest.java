package io.jccl.transports.objects;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.JcclException;
import io.jccl.testing.Ranks;
import io.jccl.transports.ForcedTransport;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.Vector;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ObjectsTest {
  /** This many bytes travel in segments. */
  private static final int LARGE = 9 << 20;

  record Vocabulary(String language, Map<String, Integer> counts, double[] weights) {}

  static final class GraphNode {
    final String name;
    GraphNode next;

    GraphNode(String name) {
      this.name = name;
    }
  }

  record ChainLink(byte[] payload, ChainLink next) implements Serializable {
    static ChainLink chain(int length, int bytesEach) {
      ChainLink head = null;
      for (int i = 0; i < length; i++) {
        head = new ChainLink(new byte[bytesEach], head);
      }
      return head;
    }
  }

  record UnreadableOn(String endOfThreadName) implements Serializable {
    private Object readResolve() {
      if (Thread.currentThread().getName().endsWith(endOfThreadName)) {
        throw new IllegalStateException("not here");
      }
      return this;
    }
  }

  record Interrupting(CompletableFuture<Thread> thread) implements Serializable {
    private Object writeReplace() {
      thread.join().interrupt();
      return "done";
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
        ForcedTransport.SOCKET.options(),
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
          GraphNode node = new GraphNode("n".repeat(comm.rank() * 1000));
          node.next = node;
          List<GraphNode> nodes = comm.allGatherObjects(comm.rank() == 1 ? null : node);
          assertThat(nodes)
              .map(each -> each == null ? -1 : each.name.length())
              .containsExactly(0, -1, 2000, 3000);
          assertThat(nodes.get(3).next).isSameAs(nodes.get(3));
        });
  }

  @Test
  void aChainTooDeepForTheCallersStackIsCopied() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          GraphNode plain = null;
          for (int i = 0; i < 5000; i++) {
            GraphNode head = new GraphNode("n" + i);
            head.next = plain;
            plain = head;
          }
          GraphNode copy = comm.broadcastObject(plain, 1);
          assertThat(Stream.iterate(copy, Objects::nonNull, node -> node.next).count())
              .isEqualTo(5000);
          // The second chain is so large that its segments leave from deep in the recursion.
          for (int bytesEach : new int[] {0, 2000}) {
            ChainLink link =
                comm.allGatherObjects(ChainLink.chain(5000, bytesEach)).get(1 - comm.rank());
            assertThat(Stream.iterate(link, Objects::nonNull, ChainLink::next).count())
                .isEqualTo(5000);
          }
        });
  }

  @Test
  void aLockThatADeepChainNeedsIsAnErrorAndNoHang() {
    List<ChainLink> locked = new Vector<>(List.of(ChainLink.chain(5000, 0)));
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          synchronized (comm.rank() == 0 ? locked : new Object()) {
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> comm.broadcastObject(locked, 0))
                .withMessageContaining("without holding that lock");
          }
        });
  }

  @Test
  void largeAndSmallObjectsAreGatheredInOneCall() {
    IntFunction<Object> valueOf =
        rank ->
            switch (rank) {
              case 0 -> new Random(1).longs(600_000).toArray();
              case 1 -> "small";
              // The plain object comes after the first segments have left.
              case 2 -> List.of(new Random(2).ints(900_000).toArray(), new GraphNode("last"));
              default -> "größe \uD83D".repeat(500_000);
            };
    Ranks.run(
        4,
        ForcedTransport.SOCKET.options(),
        comm -> {
          List<Object> all = comm.allGatherObjects(valueOf.apply(comm.rank()));
          assertThat(Objects.deepEquals(all.get(0), valueOf.apply(0))).isTrue();
          assertThat(all.get(1)).isEqualTo("small");
          List<?> mixed = (List<?>) all.get(2);
          assertThat(Objects.deepEquals(mixed.get(0), ((List<?>) valueOf.apply(2)).get(0)))
              .isTrue();
          assertThat(((GraphNode) mixed.get(1)).name).isEqualTo("last");
          assertThat(all.get(3).equals(valueOf.apply(3))).isTrue();
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, LARGE})
  void aRefusalReachesEveryRankAtThatCall(int bytesBefore) {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          Object mine = List.of(new byte[bytesBefore], comm.rank() == 1 ? new Thread() : "fine");
          for (ThrowingCallable call :
              List.<ThrowingCallable>of(
                  () -> comm.broadcastObject(mine, 1), () -> comm.allGatherObjects(mine))) {
            assertThatIllegalArgumentException()
                .isThrownBy(call)
                .withMessageContaining("rank 1 cannot serialize")
                .withMessageContaining("java.lang.Thread");
            assertThat(comm.allGatherObjects(comm.rank())).containsExactly(0, 1, 2);
          }
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, LARGE})
  void aFailureToReadOnOneRankReachesEveryRankAtThatCall(int bytesAfter) {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          Object value = List.of(new UnreadableOn("rank-2"), new byte[bytesAfter]);
          assertThatIllegalArgumentException()
              .isThrownBy(() -> comm.broadcastObject(value, 0))
              .withMessageContaining("rank 2 cannot deserialize the object of rank 0")
              .withMessageContaining("not here");
          assertThat(comm.allGatherObjects(comm.rank())).containsExactly(0, 1, 2);
        });
  }

  @Test
  void anInterruptEndsTheWaitForALargeObject() {
    CompletableFuture<Thread> reader = new CompletableFuture<>();
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          if (comm.rank() == 1) {
            reader.complete(Thread.currentThread());
          }
          Object value = List.of(new byte[LARGE], new Interrupting(reader), new byte[LARGE]);
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(() -> comm.broadcastObject(value, 0))
              .matches(failure -> failure.reason() == JcclException.Reason.CANCELLED);
        });
  }
}
