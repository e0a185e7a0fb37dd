package io.jccl.transports.bootstrap;

import static io.jccl.testing.Ranks.assertReason;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.spi.Launcher;
import io.jccl.testing.Ranks;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What the peers hear of a rank that leaves early. */
class LeavingTest {
  private static final Map<String, String> UNMEASURED = Map.of("HCCL_DETERMINISTIC", "true");

  @Test
  void aRankThatWasNeverConnectedToThePeerHearsThatItClosed() {
    CountDownLatch closed = new CountDownLatch(1);
    CountDownLatch told = new CountDownLatch(1);
    Ranks.run(
        6,
        UNMEASURED,
        comm -> {
          if (comm.rank() == 3) {
            comm.close();
            closed.countDown();
          } else if (comm.rank() == 0) {
            closed.await();
            try {
              assertThatExceptionOfType(JcclException.class)
                  .isThrownBy(() -> comm.receive(Buffer.of(new int[1]), 3))
                  .satisfies(e -> assertReason(e, Reason.ABORTED, 3, "rank 3 has closed its"));
            } finally {
              told.countDown();
            }
          }
          told.await();
        });
  }

  /** A launcher is polled in every wait, so it can interrupt at a chosen point of a split. */
  @Test
  void anInterruptAnywhereInASplitIsACancellationOnEveryRank() {
    int rounds = Boolean.getBoolean("jccl.test.long") ? 90 : 18;
    for (int round = 0; round < rounds; round++) {
      int victim = round % 3;
      int moment = round / 3;
      CyclicBarrier joined = new CyclicBarrier(3);
      Throwable[] thrown =
          Ranks.threads(
              3,
              (id, rank) -> {
                Interrupter interrupter = new Interrupter();
                try (Communicator comm = Communicator.join(id, rank, 3, UNMEASURED, interrupter)) {
                  joined.await();
                  interrupter.arm(rank == victim ? moment : -1);
                  while (true) {
                    comm.split(0, -rank).close();
                  }
                }
              });
      for (Throwable seen : thrown) {
        assertReason(seen, Reason.CANCELLED, victim, "rank " + victim + " was interrupted");
      }
    }
  }

  /** Interrupts its rank as a child's join reads the launcher, or after so many polls from then. */
  private static final class Interrupter implements Launcher {
    private final Thread rank = Thread.currentThread();
    private final AtomicInteger pollsLeft = new AtomicInteger(-1);
    private volatile int moment = -1;

    void arm(int polls) {
      moment = polls;
    }

    @Override
    public String executorId() {
      if (moment == 0) {
        rank.interrupt();
      }
      pollsLeft.compareAndSet(-1, moment);
      return "executor";
    }

    @Override
    public boolean isCancelled() {
      if (pollsLeft.get() > 0 && pollsLeft.decrementAndGet() == 0) {
        rank.interrupt();
      }
      return false;
    }
  }

  @Test
  void anInterruptWhileJoiningIsACancellationForThoseWhoWait() {
    Throwable[] thrown =
        Ranks.threads(
            2,
            (id, rank) -> {
              // Rank 2 never comes, so rank 1 is at the rendezvous long before its 25th poll.
              Interrupter interrupter = new Interrupter();
              interrupter.arm(rank == 1 ? 25 : -1);
              Communicator.join(id, rank, 3, UNMEASURED, interrupter).close();
            });
    assertReason(thrown[0], Reason.CANCELLED, 1, "rank 1 was interrupted");
  }
}
