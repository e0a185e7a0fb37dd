package io.jccl.transports.memory;

import static io.jccl.ElementType.FLOAT32;
import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.jccl.Buffer;
import io.jccl.ReduceOp;
import io.jccl.internal.memory.OwnedMemory;
import io.jccl.testing.Checks;
import io.jccl.testing.Ranks;
import io.jccl.testing.Reference;
import io.jccl.testing.StandardOutput;
import io.jccl.transports.ForcedTransport;
import io.jccl.transports.ThisProcess;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SharedBuffersTest {
  /** Its size in bytes is whole pages, and like no ring's. */
  private static final int COUNT = 3 << 18;

  @AfterEach
  void freeTheParentsOfSlices() {
    OwnedMemory.freeUnreachable(memory -> true);
  }

  private static long mappings() {
    return ThisProcess.segments().stream().filter(one -> one.bytes() == 4L * COUNT).count();
  }

  @ParameterizedTest
  @CsvSource({"2,,600001,0", "3,Ring,50001,0", "4,,50001,0", "3,,50001,1"})
  void everyOperatorIsRight(int ranks, String algorithm, int count, int ranksWithOtherMemory) {
    Ranks.run(
        ranks,
        ForcedTransport.SHM.options("MCCL_ALGO", algorithm == null ? "" : algorithm),
        comm -> {
          Checks checks =
              comm.rank() < ranksWithOtherMemory
                  ? new Checks(comm, FLOAT32)
                  : new Checks(comm, FLOAT32, n -> comm.allocate(FLOAT32, n + 1).slice(1, n));
          for (boolean inPlace : new boolean[] {true, false}) {
            checks.reductions(count, inPlace ? SUM : ReduceOp.AVG, 1, inPlace);
            checks.copies(count / 4, 0, inPlace);
          }
          checks.shift(count);
        });
  }

  @Test
  void peersMapABufferOnceAndCallsThenAllocateNothing() {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Ranks.run(
        2,
        ForcedTransport.SHM.options(),
        comm -> {
          try (Buffer data = comm.allocate(FLOAT32, COUNT)) {
            long least = Long.MAX_VALUE;
            for (int round = 0; round < 8; round++) {
              long before = threads.getCurrentThreadAllocatedBytes();
              comm.allReduce(data, SUM);
              least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isZero();
            assertThat(mappings()).as("each rank's own, and its peer's").isEqualTo(4);
            comm.barrier();
          }
        });
    assertThat(ThisProcess.segments()).isEmpty();
  }

  @Test
  void aBufferOutlivesItsCommunicatorAndServesTheNext() {
    Buffer[] kept = new Buffer[2];
    Ranks.run(
        2,
        ForcedTransport.SHM.options(),
        comm -> kept[comm.rank()] = comm.allocate(FLOAT32, COUNT));
    Ranks.run(
        2,
        ForcedTransport.SHM.options(),
        comm -> {
          try (Buffer data = kept[comm.rank()]) {
            Reference reference = new Reference(FLOAT32, 2);
            reference.fillInput(data, comm.rank());
            comm.allReduce(data, SUM);
            reference.assertReduced(data, SUM, 0);
          }
        });
  }

  @Test
  void moreBuffersThanAPeerKeepsMappedStayRight() {
    Ranks.run(
        2,
        ForcedTransport.SHM.options(),
        comm -> {
          Checks checks = new Checks(comm, FLOAT32, count -> comm.allocate(FLOAT32, count));
          for (int round = 0; round < 70; round++) {
            checks.shift(16 << 10);
          }
        });
  }

  @Test
  void withNoRoomItIsPrivateAndWarnsOnce(@TempDir Path folder) {
    Map<String, String> options = Map.of("JCCL_SHM_DIR", folder + "/none", "MCCL_DEBUG", "WARN");
    Ranks.Body work =
        comm -> {
          Checks checks = new Checks(comm, FLOAT32, count -> comm.allocate(FLOAT32, count));
          checks.allReduce(100_000, SUM, false);
        };
    assertThat(StandardOutput.of(() -> Ranks.run(2, options, work)).lines())
        .filteredOn(line -> line.contains("a shared buffer of 400000 bytes does not fit"))
        .hasSize(2);
  }
}
