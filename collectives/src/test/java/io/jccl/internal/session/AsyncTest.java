package io.jccl.internal.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.Handle;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.testing.Ranks;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AsyncTest {
  @Test
  void callsProgressWhileTheCallerStaysAway() {
    CyclicBarrier finished = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          long[] data = new long[2_000_000];
          Arrays.fill(data, comm.rank() + 1);
          if (comm.rank() == 0) {
            Handle handle = comm.async(() -> comm.allReduce(data, ReduceOp.SUM));
            finished.await();
            handle.await();
            assertThat(handle.isDone()).isTrue();
          } else {
            comm.allReduce(data, ReduceOp.SUM);
            finished.await();
          }
          assertThat(Arrays.stream(data).filter(sum -> sum != 3)).isEmpty();
        });
  }

  @Test
  void asynchronousAndBlockingCallsKeepOneOrder() {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          long[] value = {1};
          long expected = 1;
          for (int i = 0; i < 60; i++) {
            ReduceOp op = i % 2 == 0 ? ReduceOp.SUM : ReduceOp.PROD;
            expected = i % 2 == 0 ? 3 * expected : expected * expected * expected;
            if ((i + comm.rank()) % 5 == 0) {
              comm.allReduce(value, op);
            } else {
              comm.async(() -> comm.allReduce(value, op));
            }
          }
          comm.barrier();
          assertThat(value).containsExactly(expected);
        });
  }

  @Test
  void countsAreTakenWhenTheCallIsMadeAndMemoryOutlivesItsClose() {
    CyclicBarrier changed = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          long[] counts = {1, 2};
          int[] all = new int[3];
          Buffer mine = Buffer.allocate(ElementType.INT32, counts[comm.rank()]);
          Buffer.of(new int[] {7, 8, 9}).slice(comm.rank(), mine.count()).copyTo(mine);
          if (comm.rank() == 1) {
            changed.await();
          }
          comm.async(comm::barrier);
          Handle handle =
              comm.async(() -> comm.allGatherV(mine, Buffer.of(all), counts, new long[] {0, 1}));
          Arrays.fill(counts, 1000);
          mine.close();
          if (comm.rank() == 0) {
            changed.await();
          }
          handle.await();
          assertThat(all).containsExactly(7, 8, 9);
        });
  }

  @Test
  void aFailureEndsEveryHandleThatIsWaiting() {
    CyclicBarrier started = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          if (comm.rank() == 1) {
            started.await();
            comm.abort(new IllegalStateException("bad row"));
            return;
          }
          Handle[] handles = {comm.async(comm::barrier), comm.async(comm::barrier)};
          assertThat(handles[0].isDone()).isFalse();
          started.await();
          for (Handle handle : handles) {
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(handle::await)
                .withMessageContaining("bad row");
          }
        });
  }

  @Test
  void anInterruptOrACloseEndsCallsInTheBackground() {
    Ranks.whileRankOneStaysAway(
        comm -> {
          Handle handle = comm.async(comm::barrier);
          Thread.currentThread().interrupt();
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(handle::await)
              .withMessageContaining("interrupted");
          assertThat(Thread.interrupted()).isTrue();
        });
    Ranks.whileRankOneStaysAway(
        comm -> {
          Handle handle = comm.async(comm::barrier);
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(comm::close)
              .withMessageContaining("during a call");
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(handle::await)
              .withMessageContaining("during a call");
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void closeThrowsAFailureThatNoCallHasShown(boolean awaited) {
    CyclicBarrier started = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          if (comm.rank() == 1) {
            started.await();
            comm.abort(new IllegalStateException("bad row"));
            return;
          }
          Handle handle = comm.async(comm::barrier);
          started.await();
          Ranks.eventually(handle::isDone);
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(awaited ? handle::await : comm::close)
              .withMessageContaining("bad row");
          comm.close();
        });
  }
}
