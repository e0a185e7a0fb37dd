package io.jccl.transports;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the rest of a JVM may do to a rank in the middle of its calls. */
class OtherThreadsTest {
  private static final int COLLECTIONS = 4;

  @ParameterizedTest
  @EnumSource
  void arraysStayRightWhileTheCollectorMovesThem(ForcedTransport transport) throws Exception {
    AtomicBoolean stop = new AtomicBoolean();
    var first = CompletableFuture.runAsync(() -> churn(stop), work -> new Thread(work).start());
    var second = CompletableFuture.runAsync(() -> churn(stop), work -> new Thread(work).start());
    try {
      Ranks.run(
          3,
          transport.options(),
          comm -> {
            long enough = collections() + COLLECTIONS;
            int[] goOn = {1};
            for (int round = 0; goOn[0] > 0; round++) {
              // New each time, and under half a region, for only such arrays move.
              int[] data = multiples(comm.rank() + round);
              comm.allReduce(data, SUM);
              assertThat(Arrays.mismatch(data, multiples(3 + 3 * round))).isEqualTo(-1);
              goOn[0] = collections() < enough || round < 4 ? 1 : 0;
              comm.allReduce(goOn, SUM);
            }
          });
    } finally {
      stop.set(true);
    }
    // A pinned array would show as an OutOfMemoryError here.
    CompletableFuture.allOf(first, second).get();
  }

  private static int[] multiples(int factor) {
    return IntStream.range(0, 100_000).map(i -> i * factor).toArray();
  }

  private static void churn(AtomicBoolean stop) {
    byte[][] kept = new byte[512][];
    for (int i = 0; !stop.get(); i++) {
      kept[i & 511] = new byte[(i & 255) == 0 ? 8 << 20 : 32 << 10];
    }
  }

  private static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
        .sum();
  }

  /** Memory that was unmapped under a kernel would crash this JVM. */
  @ParameterizedTest
  @EnumSource
  void closingTheCommunicatorAndItsBufferInACallFreesAll(ForcedTransport transport) {
    Random random = new Random(transport.ordinal());
    Ranks.run(2, transport.options(), comm -> comm.barrier());
    long before = MemoryKind.bytesInUse();
    for (int round = 0; round < 2; round++) {
      int micros = random.nextInt(5_000);
      CyclicBarrier linked = new CyclicBarrier(2);
      Ranks.run(
          2,
          transport.options(),
          comm -> {
            Buffer data = Buffer.allocate(ElementType.FLOAT32, 1 << 20);
            comm.allReduce(data, SUM);
            linked.await();
            var closer =
                CompletableFuture.runAsync(
                    () -> {
                      data.close();
                      comm.close();
                    },
                    CompletableFuture.delayedExecutor(micros, TimeUnit.MICROSECONDS));
            assertThatThrownBy(
                    () -> {
                      while (true) {
                        comm.allReduce(data, SUM);
                      }
                    })
                .isInstanceOfAny(
                    JcclException.class,
                    IllegalStateException.class,
                    IllegalArgumentException.class)
                .hasMessageContaining("closed");
            closer.get();
          });
    }
    assertThat(MemoryKind.bytesInUse()).isLessThanOrEqualTo(before);
  }
}
