package io.jccl.transports.objects;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.Communicator;
import io.jccl.UniqueId;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Rank 1 is a process whose heap has room for an object, but not for several copies of it. */
class LargeObjectsTest {
  private static final int HEAP_MEGABYTES = Integer.getInteger("heap", 128);
  private static final int OBJECT_BYTES = HEAP_MEGABYTES * 300_000;

  @Test
  void anObjectOfAThirdOfTheHeapTravelsBothWays() throws Exception {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Xmx" + HEAP_MEGABYTES + "m",
                "-Dheap=" + HEAP_MEGABYTES,
                "-cp",
                System.getProperty("java.class.path"),
                getClass().getName())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    try (UniqueId id = UniqueId.create()) {
      process.outputWriter().append(id.encode()).close();
      exchange(id.encode(), 0);
      assertThat(process.waitFor()).isZero();
    } finally {
      process.destroyForcibly();
    }
  }

  public static void main(String[] arguments) throws IOException {
    exchange(new String(System.in.readAllBytes()), 1);
  }

  private static void exchange(String id, int rank) {
    List<Supplier<Object>> makers =
        List.of(LargeObjectsTest::numbers, () -> "0123456789".repeat(OBJECT_BYTES / 10));
    try (Communicator comm = Communicator.join(id, rank, 2)) {
      for (Supplier<Object> maker : makers) {
        int expected = hashOf(maker.get());
        for (int root = 0; root < 2; root++) {
          assertThat(hashOf(comm.broadcastObject(rank == root ? maker.get() : null, root)))
              .isEqualTo(expected);
        }
      }
      assertThatIllegalArgumentException()
          .isThrownBy(
              () -> comm.broadcastObject(rank == 0 ? new byte[HEAP_MEGABYTES << 20] : null, 0))
          .withMessageContaining("rank 1 cannot deserialize")
          .withMessageContaining("OutOfMemoryError");
      assertThat(comm.allGatherObjects(rank)).containsExactly(0, 1);
    }
  }

  private static long[] numbers() {
    long[] numbers = new long[OBJECT_BYTES / Long.BYTES];
    Arrays.setAll(numbers, index -> 0x9E3779B97F4A7C15L * index);
    return numbers;
  }

  private static int hashOf(Object value) {
    return Arrays.deepHashCode(new Object[] {value});
  }
}
