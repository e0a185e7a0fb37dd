package io.jccl.transports;

import static io.jccl.ReduceOp.SUM;
import static io.jccl.transports.Ranks.whileRankOneStaysAway;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.spi.Launcher;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FailureTest {
  private static void assertFails(ThrowingCallable call, String... parts) {
    assertThatExceptionOfType(JcclException.class).isThrownBy(call).withMessageContainingAll(parts);
  }

  private static void soon(Runnable action) {
    CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS).execute(action);
  }

  @ParameterizedTest
  @EnumSource
  void anAbortReachesEveryRankWithItsCause(Route route) {
    Ranks.run(
        5,
        route.options(),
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
  @ParameterizedTest
  @EnumSource
  void aTimeoutNamesTheCallAndTheRankThatIsAwaited(Route route) {
    CountDownLatch timedOut = new CountDownLatch(1);
    Ranks.run(
        2,
        rank -> route.options("HCCL_EXEC_TIMEOUT", rank == 0 ? "0.25" : "0"),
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

  @ParameterizedTest
  @EnumSource
  void aPeerThatClosesInsteadOfCallingIsNamed(Route route) {
    Ranks.run(
        2,
        route.options(),
        comm -> {
          comm.barrier();
          if (comm.rank() == 0) {
            assertFails(() -> comm.allReduce(new int[3_000_000], SUM), "rank 1 closed");
          }
        });
  }

  @Test
  void aPeerThatClosesBeforeAnyLinkIsOpenIsNamed() {
    CountDownLatch closed = new CountDownLatch(3);
    Ranks.run(
        4,
        Map.of(),
        comm -> {
          if (comm.rank() == 0) {
            closed.await();
            assertFails(
                () -> comm.receive(Buffer.of(new int[1]), 2),
                "rank 0 cannot open a link to rank 2");
          }
          comm.close();
          closed.countDown();
        });
  }

  @ParameterizedTest
  @EnumSource
  void whatARankSentBeforeItClosedStillArrives(Route route) {
    CountDownLatch closed = new CountDownLatch(1);
    Ranks.run(
        2,
        route.options(),
        comm -> {
          long[] data = {comm.rank() == 0 ? 42 : 0};
          if (comm.rank() == 1) {
            closed.await();
            comm.receive(Buffer.of(data), 0);
          } else {
            comm.send(Buffer.of(data), 1);
          }
          comm.close();
          closed.countDown();
          assertThat(data).containsExactly(42);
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
}
