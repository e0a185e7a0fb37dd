package io.jccl.internal.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.testing.OnGpus;
import io.jccl.testing.Ranks;
import io.jccl.testing.RecordingLauncher;
import java.time.Duration;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;

/** A kernel's wait is reported as a stall only if that one wait is long. */
class DeviceStallTest extends OnGpus {
  private static final Duration WARNING = Duration.ofSeconds(1);
  private static final int SLOW_SENDS = 8;

  private final RecordingLauncher launcher = new RecordingLauncher();

  @Test
  void shortWaitsDoNotAddUpButALongOneIsReported() {
    var ranks = on("0 0", "JCCL_STALL_WARNING", Long.toString(WARNING.toSeconds()));
    var warm = new CyclicBarrier(2, launcher.reports::clear);
    Throwable[] thrown =
        Ranks.threads(
            2,
            (id, rank) -> {
              try (var comm = Communicator.join(id, rank, 2, ranks.get(rank), launcher);
                  Buffer data = filled(comm, 100, rank)) {
                exchange(comm, data);
                warm.await();
                if (rank == 0) {
                  for (int i = 0; i <= SLOW_SENDS; i++) {
                    exchange(comm, data);
                  }
                } else {
                  sendSlowly(comm, data);
                }
                assertFilled(data, 1);
              }
            });
    assertThat(thrown).containsOnlyNulls();
    assertThat(launcher.reports).anyMatch(text -> text.contains("rank 0 is stalled"));
  }

  private void sendSlowly(Communicator comm, Buffer data) throws InterruptedException {
    long longestNanos = 0;
    for (int i = 0; i < SLOW_SENDS; i++) {
      long start = System.nanoTime();
      Thread.sleep(WARNING.toMillis() / 5);
      exchange(comm, data);
      longestNanos = Math.max(longestNanos, System.nanoTime() - start);
    }
    // A busy machine may have made one wait long, and a report of that would be right.
    if (longestNanos < WARNING.toNanos() / 2) {
      assertThat(launcher.reports).isEmpty();
    }
    Ranks.eventually(() -> !launcher.reports.isEmpty());
    exchange(comm, data);
  }

  private static void exchange(Communicator comm, Buffer data) {
    if (comm.rank() == 0) {
      comm.receive(data, 1);
    } else {
      comm.send(data, 0);
    }
  }
}
