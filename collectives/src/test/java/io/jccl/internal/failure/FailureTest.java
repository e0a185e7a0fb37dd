package io.jccl.internal.failure;

import static io.jccl.ReduceOp.SUM;
import static io.jccl.testing.Ranks.assertReason;
import static io.jccl.testing.Ranks.whileRankOneStaysAway;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.spi.Launcher;
import io.jccl.testing.Ranks;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class FailureTest {
  private static void assertFails(ThrowingCallable call, String... parts) {
    assertThatExceptionOfType(JcclException.class).isThrownBy(call).withMessageContainingAll(parts);
  }

  private static void soon(Runnable action) {
    CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS).execute(action);
  }

  @Test
  void anAbortReachesEveryRankWithItsCause() {
    Ranks.run(
        5,
        Map.of(),
        comm -> {
          if (comm.rank() == 3) {
            Thread.sleep(100);
            comm.abort(new IllegalStateException("bad row"));
          }
          assertFails(comm::barrier, "rank 3 failed", "bad row");
          var again = catchThrowableOfType(JcclException.class, comm::barrier);
          assertThat(again.reason()).isEqualTo(Reason.ABORTED);
          assertThat(again.rank()).hasValue(3);
          assertThat(again).hasMessageContainingAll("Rank 3 is in process ", "3: no call yet");
        });
  }

  @Tag("HCCL_EXEC_TIMEOUT")
  @Test
  void aTimeoutNamesTheCallAndTheRankThatIsAwaited() {
    CountDownLatch timedOut = new CountDownLatch(1);
    Ranks.run(
        2,
        rank -> Map.of("HCCL_EXEC_TIMEOUT", rank == 0 ? "0.25" : "0"),
        comm -> {
          if (comm.rank() == 1) {
            timedOut.await();
            return;
          }
          try {
            assertFails(
                () -> comm.allReduce(new float[7], SUM),
                "rank 0 timed out in call 1, AllReduce(sum) of 7 float32",
                "0.25 s for rank 1",
                "HCCL_EXEC_TIMEOUT");
          } finally {
            timedOut.countDown();
          }
        });
  }

  @Test
  void aPeerThatClosesInsteadOfCallingIsNamed() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          comm.barrier();
          if (comm.rank() == 0) {
            assertFails(() -> comm.allReduce(new int[3_000_000], SUM), "rank 1 closed");
          }
        });
  }

  @Test
  void theLaunchersKillFlagEndsAWaitOnEveryRank() {
    AtomicBoolean killed = new AtomicBoolean();
    Launcher launcher =
        new Launcher() {
          @Override
          public boolean isCancelled() {
            return killed.get();
          }
        };
    CountDownLatch ended = new CountDownLatch(2);
    Throwable[] thrown =
        Ranks.threads(
            3,
            (id, rank) -> {
              try (var comm =
                  Communicator.join(id, rank, 3, Map.of(), rank == 1 ? launcher : Launcher.NONE)) {
                if (rank == 2) {
                  soon(() -> killed.set(true));
                  ended.await();
                }
                comm.barrier();
              } finally {
                ended.countDown();
              }
            });
    assertThat(thrown).allSatisfy(e -> assertThat(e).hasMessage("rank 1 was cancelled"));
  }

  @Test
  void anInterruptEndsAWaitAndStaysSet() {
    whileRankOneStaysAway(
        comm -> {
          soon(Thread.currentThread()::interrupt);
          assertFails(comm::barrier, "rank 0 was interrupted");
          comm.close();
          assertThat(Thread.interrupted()).isTrue();
        });
  }

  @Test
  void anotherThreadCannotCallButCanCloseAndSoEndACall() {
    whileRankOneStaysAway(
        comm -> {
          var call =
              new FutureTask<>(
                  () ->
                      assertFails(() -> comm.allReduce(new double[1 << 20], SUM), "during a call"),
                  null);
          Thread caller = new Thread(call);
          caller.start();
          Ranks.eventually(() -> caller.getState() == Thread.State.TIMED_WAITING);
          assertThatIllegalStateException()
              .isThrownBy(comm::barrier)
              .withMessageContaining("another thread");
          comm.close();
          call.get();
        });
  }

  @Test
  void aBodyThatThrowsGivesItsPeersTheCause() {
    IOException cause = new IOException("bad row");
    Throwable[] thrown =
        Ranks.threads(
            3,
            (id, rank) ->
                Communicator.join(id, rank, 3)
                    .runAndClose(
                        comm -> {
                          if (rank == 1) {
                            throw cause;
                          }
                          comm.barrier();
                        }));
    assertThat(thrown[1]).isSameAs(cause);
    assertReason(thrown[0], Reason.ABORTED, 1, "bad row");
    assertReason(thrown[2], Reason.ABORTED, 1, "bad row");
  }

  @Test
  void aRankThatIsDroppedUnclosedDoesNotLeaveItsPeerWaiting() {
    CountDownLatch dropped = new CountDownLatch(1);
    Throwable[] thrown =
        Ranks.threads(
            2,
            (id, rank) -> {
              if (rank == 1) {
                Communicator.join(id, rank, 2, Map.of()).barrier();
                dropped.countDown();
                return;
              }
              Map<String, String> options = Map.of("HCCL_EXEC_TIMEOUT", "20");
              try (Communicator comm = Communicator.join(id, rank, 2, options)) {
                comm.barrier();
                dropped.await();
                System.gc();
                comm.barrier();
              }
            });
    assertReason(thrown[0], Reason.ABORTED, 1, "rank 1 closed its");
  }
}
