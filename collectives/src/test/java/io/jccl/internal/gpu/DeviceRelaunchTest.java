package io.jccl.internal.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.presets.NetPlugin;
import io.jccl.testing.Gpus;
import io.jccl.testing.OnGpus;
import io.jccl.testing.Ranks;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * A blocking call's kernel leaves the GPU while it waits, and all its blocks are launched again. A
 * block that has already ended still reads the engine's memory then, however late it starts.
 */
class DeviceRelaunchTest extends OnGpus {
  /** With this variable, the stand-in runs a launch's blocks one by one, with a gap between. */
  private static final String BLOCK_GAP_MILLIS = "CUDA_STAND_IN_BLOCK_GAP_MILLIS";

  private static final int COUNT_FOR_TWO_BLOCKS = 16 << 10;

  @AfterEach
  void startBlocksTogetherAgain() {
    NetPlugin.writeVariable(BLOCK_GAP_MILLIS, null);
  }

  /**
   * Rank 0's block 1 has only its half of a copy to do, while block 0 also awaits a message. Rank 1
   * sends that once the copy is complete. So block 0 ends the call in a later launch, before that
   * launch's block 1 has started.
   */
  @Test
  void aCallReturnsOnlyOnceEveryRelaunchedBlockHasLeftTheGpu() {
    assumeTrue(gpus == Gpus.STAND_IN, "only the stand-in can delay a block");
    NetPlugin.writeVariable(BLOCK_GAP_MILLIS, "100");
    var copyOfRankZero = new CompletableFuture<Buffer>();
    run(
        on("0 0"),
        comm -> {
          try (Buffer message = filled(comm, 1, comm.rank());
              Buffer source = filled(comm, COUNT_FOR_TWO_BLOCKS, 1);
              Buffer copy = filled(comm, COUNT_FOR_TWO_BLOCKS, 0)) {
            // The first message opens the connection, which both ranks must ask for.
            pass(comm, message);
            if (comm.rank() == 0) {
              copyOfRankZero.complete(copy);
              comm.group(
                  () -> {
                    comm.send(source, 0);
                    comm.receive(copy, 0);
                    pass(comm, message);
                  });
              assertThat(cuda(comm).isIdle(cuda(comm).threadStream())).isTrue();
              assertFilled(copy, 1);
            } else {
              Buffer watched = copyOfRankZero.get();
              Ranks.eventually(() -> lastElementOf(watched) != 0);
              pass(comm, message);
            }
          }
        });
  }

  private static void pass(Communicator comm, Buffer message) {
    if (comm.rank() == 0) {
      comm.receive(message, 1);
    } else {
      comm.send(message, 0);
    }
  }

  private static int lastElementOf(Buffer buffer) {
    int[] last = new int[1];
    buffer.slice(buffer.count() - 1, 1).copyTo(Buffer.of(last));
    return last[0];
  }
}
