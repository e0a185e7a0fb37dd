package io.jccl.transports.memory;

import static io.jccl.ElementType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.Handle;
import io.jccl.ReduceOp;
import io.jccl.internal.memory.Allocation;
import io.jccl.testing.Ranks;
import io.jccl.transports.ThisProcess;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;

/** What becomes of memory from {@code allocate} that nobody closes. */
class DroppedBuffersTest {
  /** No other mapping of /dev/shm has this size. */
  private static final int COUNT = 77 << 10;

  private static long mapped() {
    return ThisProcess.segments().stream().filter(segment -> segment.bytes() == 4 * COUNT).count();
  }

  private static void collectUntilMapped(int buffers) {
    System.gc();
    Ranks.eventually(() -> mapped() == buffers);
  }

  @Test
  void aTaskThatThrowsLeavesNoSharedMemoryEvenIfItTookTheAddress() {
    Throwable[] thrown =
        Ranks.threads(
            2,
            (id, rank) -> {
              try (Communicator comm = Communicator.join(id, rank, 2)) {
                Buffer buffer = comm.allocate(INT32, COUNT);
                assertThat(buffer.address()).isPositive();
                comm.barrier();
                assertThat(mapped()).isPositive();
                comm.barrier();
                comm.abort(new IllegalStateException("bad row"));
              }
            });
    assertThat(thrown).doesNotHaveAnyElementsOfTypes(AssertionError.class);
    Ranks.eventually(() -> mapped() == 0);
  }

  @Test
  void aSliceOrACallKeepsTheMemoryAndNothingElseDoes() {
    CyclicBarrier collected = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          int[] sum = new int[1];
          if (comm.rank() == 1) {
            collected.await();
            comm.allReduce(new int[] {1}, ReduceOp.SUM);
            return;
          }
          comm.allocate(INT32, COUNT);
          Buffer slice = comm.allocate(INT32, COUNT).slice(5, 1);
          Handle handle =
              comm.async(() -> comm.allReduce(holding(comm, 6), Buffer.of(sum), ReduceOp.SUM));
          try {
            collectUntilMapped(2);
          } finally {
            collected.await();
          }
          handle.await();
          assertThat(sum).containsExactly(7);
          collectUntilMapped(1);
          slice.copyTo(Buffer.of(sum));
          assertThat(sum).containsExactly(0);
        });
    collectUntilMapped(0);
  }

  private static Buffer holding(Communicator comm, int value) {
    Buffer first = comm.allocate(INT32, COUNT).slice(0, 1);
    Buffer.of(new int[] {value}).copyTo(first);
    return first;
  }

  @Test
  void anAddressStaysValidWithNoViewAndAfterItsCommunicator() {
    long[] address = new long[1];
    Ranks.run(1, Map.of(), comm -> address[0] = holding(comm, 6).address());
    long witness = Allocation.liveBytes();
    Buffer.allocate(INT32, COUNT);
    System.gc();
    Ranks.eventually(() -> Allocation.liveBytes() <= witness);
    int[] value = new int[1];
    Buffer.wrap(address[0], INT32, 1).copyTo(Buffer.of(value));
    assertThat(value).containsExactly(6);
    Allocation.containing(address[0], 4).close();
  }
}
