package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.testing.Checks;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import io.jccl.testing.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the engine needs of a link, on each of the transports that threads of one JVM can take. */
class CallsOnEveryTransportTest {

  @Tag("MCCL_P2P_DISABLE")
  @Tag("MCCL_SHM_DISABLE")
  @ParameterizedTest
  @EnumSource
  void everyOperatorAndTypeAgreesWithTheReference(ForcedTransport transport) {
    Ranks.run(
        4,
        transport.options(),
        comm -> {
          for (ElementType type : ElementType.values()) {
            Checks checks = new Checks(comm, type);
            for (int count : new int[] {0, 1, 67, 1031}) {
              int turn = count + type.ordinal();
              ReduceOp op = ReduceOp.values()[turn % ReduceOp.values().length];
              checks.reductions(count, op, turn % 4, turn % 2 == 0);
              checks.copies(count, turn % 4, turn % 2 != 0);
            }
          }
          assertThat(comm.describe()).contains("over " + transport.reportedName + " with");
        });
  }

  @ParameterizedTest
  @EnumSource
  void messagesOfSeveralPassesAreRight(ForcedTransport transport) {
    Ranks.run(
        3,
        transport.options(),
        comm -> {
          Checks checks = new Checks(comm, ElementType.FLOAT64);
          checks.allReduce(700_003, ReduceOp.SUM, comm.rank() != 1);
          checks.reductions(150_001, ReduceOp.AVG, 1, comm.rank() == 1);
          checks.copies(150_001, 2, comm.rank() == 0);
        });
  }

  @ParameterizedTest
  @EnumSource
  void aBufferSizeThatIsNoPowerOfTwoWorks(ForcedTransport transport) {
    Ranks.run(
        3,
        transport.options("MCCL_BUFFSIZE", "1025"),
        comm -> Checks.assorted(comm, 33, 1023, 20_011));
  }

  @Tag("JCCL_HOST_ID")
  @Test
  void eachPairTakesTheBestTransportThatReachesIt() {
    Ranks.run(
        3,
        rank -> Map.of("JCCL_HOST_ID", rank == 2 ? "far" : "near"),
        comm -> {
          new Checks(comm, ElementType.INT32).copies(10, 0, false);
          new Checks(comm, ElementType.INT32).reductions(10, ReduceOp.SUM, 0, false);
          if (comm.rank() == 2) {
            assertThat(comm.describe()).contains("over Socket with");
          } else {
            assertThat(comm.describe()).contains("P2P");
          }
        });
  }

  /** Takes 5 GiB, so it runs only with {@code -Djccl.test.huge=true}. */
  @ParameterizedTest
  @EnumSource
  @EnabledIfSystemProperty(named = "jccl.test.huge", matches = "true")
  void aBufferOfMoreThanTwoGibibytesAndAsManyElementsIsRight(ForcedTransport transport) {
    long count = (1L << 31) + 300_000_007;
    int window = 1 << 24;
    Reference reference = new Reference(ElementType.UINT8, 2);
    Ranks.run(
        2,
        transport.options("HCCL_EXEC_TIMEOUT", "170"),
        comm -> {
          try (Buffer data = Buffer.allocate(ElementType.UINT8, count)) {
            for (long at = 0; at < count; at += window) {
              long first = at;
              Buffer part = data.slice(at, Math.min(window, count - at));
              reference.fill(part, index -> reference.input(comm.rank(), first + index));
            }
            comm.allReduce(data, ReduceOp.SUM);
            for (long at = 0; at < count; at += window) {
              reference.assertReduced(
                  data.slice(at, Math.min(window, count - at)), ReduceOp.SUM, at);
            }
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void aGroupedExchangeFarLargerThanTheLinksArrivesInOrder(ForcedTransport transport) {
    int[] counts = {400_001, 0, 1, 5_003};
    Reference reference = new Reference(ElementType.FLOAT64, 3);
    Ranks.run(
        3,
        transport.options("MCCL_BUFFSIZE", "64K"),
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
}
