package io.jccl.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import io.jccl.testing.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MessagesTest {
  @Test
  void aGroupedExchangeFarLargerThanTheLinksArrivesInOrder() {
    int[] counts = {400_001, 0, 1, 5_003};
    Reference reference = new Reference(ElementType.FLOAT64, 3);
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          Buffer mine = MemoryKind.any(comm.rank(), ElementType.FLOAT64, 500_000);
          reference.fillInput(mine, comm.rank());
          List<Runnable> checks = new ArrayList<>();
          comm.group(
              () -> {
                for (int peer = 0; peer < 3; peer++) {
                  for (int i = 0; i < counts.length; i++) {
                    comm.send(mine.slice(10L * peer + i, counts[i]), peer);
                  }
                }
                for (int peer = 0; peer < 3; peer++) {
                  for (int i = 0; i < counts.length; i++) {
                    Buffer theirs = MemoryKind.any(peer + i, ElementType.FLOAT64, counts[i]);
                    int from = peer;
                    long first = 10L * comm.rank() + i;
                    comm.receive(theirs, from);
                    checks.add(() -> reference.assertCopied(theirs, from, first));
                  }
                }
              });
          checks.forEach(Runnable::run);
        });
  }

  @Test
  void thePeersOfAGroupProgressIndependently() {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          int[] data = new int[2_000_000];
          data[1_999_999] = comm.rank();
          int[] received = new int[data.length];
          switch (comm.rank()) {
            case 0 ->
                comm.group(
                    () -> {
                      comm.send(Buffer.of(data), 1);
                      comm.receive(Buffer.of(received), 2);
                    });
            case 1 -> {
              comm.receive(Buffer.of(received), 2);
              comm.receive(Buffer.of(received), 0);
            }
            default -> {
              comm.send(Buffer.of(data), 0);
              comm.send(Buffer.of(data), 1);
            }
          }
          assertThat(received[1_999_999]).isEqualTo(comm.rank() == 0 ? 2 : 0);
        });
  }

  @Test
  void nothingStartsBeforeTheOutermostGroupEndsAndCollectivesKeepTheirOrder() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          int[] value = {comm.rank() + 2};
          int[] message = {comm.rank() * 9};
          comm.group(
              () -> {
                comm.group(() -> comm.allReduce(value, ReduceOp.SUM));
                assertThat(value).containsExactly(comm.rank() + 2);
                comm.allReduce(value, ReduceOp.PROD);
                if (comm.rank() == 1) {
                  comm.send(Buffer.of(message), 0);
                }
              });
          if (comm.rank() == 0) {
            comm.receive(Buffer.of(message), 1);
          }
          assertThat(value).containsExactly(25);
          assertThat(message).containsExactly(9);
        });
  }

  @Test
  void aGroupThatThrowsSendsNothing() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          int[] value = {1};
          Buffer data = Buffer.of(value);
          if (comm.rank() == 0) {
            assertThatIllegalArgumentException()
                .isThrownBy(
                    () ->
                        comm.group(
                            () -> {
                              comm.allReduce(data, ReduceOp.MAX);
                              comm.send(data, 5);
                            }))
                .withMessageContaining("peer 5");
            assertThatIllegalArgumentException()
                .isThrownBy(() -> comm.send(data, 0))
                .withMessageContaining("in the same group");
            assertThatIllegalStateException()
                .isThrownBy(() -> comm.group(() -> comm.broadcastObject("x", 0)))
                .withMessageContaining("broadcastObject cannot be called inside");
          }
          comm.allReduce(value, ReduceOp.SUM);
          assertThat(value).containsExactly(2);
        });
  }

  @Test
  void aReceiveOfAnotherCountShowsBoth() {
    Ranks.run(
        2,
        Map.of(),
        comm ->
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(
                    () -> {
                      if (comm.rank() == 0) {
                        comm.send(Buffer.of(new int[3]), 1);
                      } else {
                        comm.receive(Buffer.of(new int[4]), 0);
                      }
                      comm.barrier();
                    })
                .withMessageStartingWith(
                    "rank 1 expects 4 int32 from rank 0, which sends 3 int32\n"));
  }
}
