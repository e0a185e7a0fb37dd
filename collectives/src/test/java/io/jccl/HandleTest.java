package io.jccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.testing.Ranks;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HandleTest {
  private static final Duration FOR_EVER = ChronoUnit.FOREVER.getDuration();

  /** Rank 1 makes no call until rank 0 counts this down, so rank 0's call is still running. */
  private final CountDownLatch rankOneMayGo = new CountDownLatch(1);

  private void run(Ranks.Body rankZero, Ranks.Body rankOne) {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          if (comm.rank() == 1) {
            rankOneMayGo.await();
            rankOne.run(comm);
            return;
          }
          try {
            rankZero.run(comm);
          } finally {
            rankOneMayGo.countDown();
          }
        });
  }

  @Test
  void neitherATimeoutNorACancelledFutureEndsTheCall() {
    run(
        comm -> {
          int[] data = {1};
          Handle handle = comm.async(() -> comm.allReduce(data, ReduceOp.SUM));
          assertThat(handle.await(Duration.ofMillis(5))).isFalse();
          assertThat(handle.await(Duration.ofSeconds(-1))).isFalse();
          assertThat(handle.toCompletableFuture().cancel(true)).isTrue();
          assertThat(handle.isDone()).isFalse();
          rankOneMayGo.countDown();
          assertThat(handle.await(FOR_EVER)).isTrue();
          assertThat(data).containsExactly(3);
          assertThat(handle.toCompletableFuture()).isCompleted();
        },
        comm -> comm.allReduce(new int[] {2}, ReduceOp.SUM));
  }

  @Test
  void anInterruptEndsATimedWaitAndItsCall() {
    Ranks.whileRankOneStaysAway(
        comm -> {
          Handle handle = comm.async(comm::barrier);
          Thread.currentThread().interrupt();
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(() -> handle.await(FOR_EVER))
              .withMessageContaining("interrupted");
          assertThat(Thread.interrupted()).isTrue();
        });
  }

  @Test
  void aCallbackMayWaitForALaterCall() {
    run(
        comm -> {
          CompletableFuture<Void> first = comm.async(comm::barrier).toCompletableFuture();
          Handle second = comm.async(comm::barrier);
          CompletableFuture<Long> sum =
              first.thenApply(
                  done -> {
                    second.await();
                    return comm.allReduce(1, ReduceOp.SUM);
                  });
          rankOneMayGo.countDown();
          assertThat(sum).succeedsWithin(Duration.ofSeconds(30)).isEqualTo(3L);
        },
        comm -> {
          comm.barrier();
          comm.barrier();
          comm.allReduce(2, ReduceOp.SUM);
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTimedWaitShowsAFailureButAFutureLeavesItToClose(boolean awaited) {
    run(
        comm -> {
          Handle handle = comm.async(comm::barrier);
          CompletableFuture<Void> future = handle.toCompletableFuture();
          CompletableFuture<String> callbackThread =
              future.handle((done, failure) -> Thread.currentThread().getName());
          rankOneMayGo.countDown();
          assertThat(callbackThread.join()).isEqualTo("jccl-future");
          assertThatExceptionOfType(CompletionException.class)
              .isThrownBy(future::join)
              .withCauseInstanceOf(JcclException.class)
              .withMessageContaining("bad row");
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(awaited ? () -> handle.await(Duration.ZERO) : comm::close)
              .withMessageContaining("bad row");
          comm.close();
        },
        comm -> comm.abort(new IllegalStateException("bad row")));
  }
}
