package io.jccl.internal.gpu;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.DriverCalls;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.OnGpus;
import io.jccl.testing.Ranks;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DeviceStreamsTest extends OnGpus {
  private static final int COUNT = 40_001;

  /** Rank 1 starts only when rank 0 has put everything on its stream. */
  @Test
  void aCallReturnsAtOnceAndRunsBetweenTheWorkBeforeAndAfterIt() {
    CountDownLatch enqueued = new CountDownLatch(1);
    run(
        on("0 0"),
        comm -> {
          Accelerator cuda = cuda(comm);
          long stream = cuda.threadStream();
          try (Buffer before = filled(comm, COUNT, 1 + comm.rank());
              Buffer data = filled(comm, COUNT, 0);
              Buffer after = filled(comm, COUNT, 0)) {
            comm.allReduce(data, SUM);
            Buffer raw = comm.gpu().wrap(data.address(), ElementType.INT32, COUNT);
            if (comm.rank() == 1) {
              enqueued.await();
            }
            cuda.copy(stream, data.address(), before.address(), COUNT * Integer.BYTES);
            for (int call = 0; call < 5; call++) {
              comm.gpu().enqueue(stream, () -> comm.allReduce(raw, SUM));
            }
            cuda.copy(stream, after.address(), data.address(), COUNT * Integer.BYTES);
            assertThat(comm.rank() == 0 && cuda.isIdle(stream)).isFalse();
            enqueued.countDown();
            comm.gpu().synchronize(stream);
            assertFilled(after, 3 << 4);
          }
        });
  }

  /**
   * Makes more calls than may be under way at once, on the rank's own stream and on the default
   * one.
   */
  @Test
  void callsKeepTheirOrderAcrossStreams() {
    run(
        on("0 0"),
        comm -> {
          long own = cuda(comm).threadStream();
          try (Buffer data = filled(comm, 100, 1)) {
            for (int call = 0; call < 300; call++) {
              int root = call % 2;
              Runnable work =
                  call % 15 == 0
                      ? () -> comm.allReduce(data, SUM)
                      : () -> comm.broadcast(data, data, root);
              comm.gpu().enqueue(call % 150 == 149 ? 0 : own, work);
            }
            comm.gpu().synchronize(0);
            assertFilled(data, 1 << 20);
          }
        });
  }

  @ParameterizedTest
  @CsvSource({"0 0 0, a a a", "0 0, a b", "0 1, a a"})
  void aGraphGivesRightResultsOnNewDataBetweenOtherCalls(String list, String servers) {
    run(spread(on(list), servers), comm -> replayOnNewData(comm, COUNT));
  }

  @Tag("MCCL_NET_SHARED_BUFFERS")
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void capturedMessagesShareNoNetworkBuffersUnlessAskedTo(boolean asked) {
    var ranks = asked ? on("0 0", "MCCL_NET_SHARED_BUFFERS", "1") : on("0 0");
    String log = logOf(spread(ranks, "a b"), comm -> replayOnNewData(comm, 100));
    assertThat(log.contains("captured messages with buffers of their own")).isEqualTo(!asked);
  }

  @Test
  void aGraphKeepsItsMemoryAndDoesNothingOnceTheCommunicatorIsClosed() {
    run(
        on("0"),
        comm -> {
          Accelerator cuda = cuda(comm);
          long stream = cuda.threadStream();
          try (Buffer output = filled(comm, COUNT, 0)) {
            long graph;
            try (Buffer input = filled(comm, COUNT, 7)) {
              Runnable call = () -> comm.allReduce(input, output, SUM);
              graph = new DriverCalls(cuda).capture(stream, () -> comm.gpu().enqueue(stream, call));
            }
            new DriverCalls(cuda).replay(graph, stream);
            comm.gpu().synchronize(stream);
            assertFilled(output, 7);
            fill(output, 0);
            comm.close();
            long kept = MemoryKind.bytesInUse();
            new DriverCalls(cuda).replay(graph, stream);
            cuda.synchronize(stream);
            assertFilled(output, 0);
            new DriverCalls(cuda).destroyGraph(graph);
            Ranks.eventually(() -> new DriverCalls(cuda).graphsInUse() == 0);
            assertThat(MemoryKind.bytesInUse()).isEqualTo(kept);
          }
        });
    run(on("0"), Communicator::gpu);
  }
}
