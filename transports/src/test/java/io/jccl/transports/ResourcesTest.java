package io.jccl.transports;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import com.sun.management.UnixOperatingSystemMXBean;
import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ResourcesTest {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  /**
   * The compiler itself makes a thread allocate now and then, so the best of several rounds counts.
   */
  @ParameterizedTest
  @EnumSource
  void callsAllocateNothing(Route route) {
    Ranks.run(
        3,
        route.options(),
        comm -> {
          float[] array = new float[50_000];
          try (Buffer whole = Buffer.allocate(ElementType.FLOAT16, 300)) {
            Buffer part = whole.slice(comm.rank() * 100L, 100);
            Buffer other = Buffer.of(new short[300], ElementType.FLOAT16);
            long[] counts = {100, 100, 100};
            long[] offsets = {0, 100, 200};
            Buffer incoming = other.slice(0, 100);
            Runnable shift =
                () -> {
                  comm.send(part, (comm.rank() + 1) % 3);
                  comm.receive(incoming, (comm.rank() + 2) % 3);
                };
            long least = Long.MAX_VALUE;
            for (int round = 0; round < 8; round++) {
              long before = THREADS.getCurrentThreadAllocatedBytes();
              for (int root = 0; root < 3; root++) {
                comm.allReduce(array, ReduceOp.AVG);
                comm.allReduce(whole, ReduceOp.SUM);
                comm.reduceScatter(whole, part, ReduceOp.MAX);
                comm.allGather(part, whole);
                comm.broadcast(whole, root);
                comm.gather(part, whole, root);
                comm.allToAllV(whole, counts, offsets, other, counts, offsets);
                comm.group(shift);
                comm.barrier();
              }
              least = Math.min(least, THREADS.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isZero();
          }
        });
  }

  @ParameterizedTest
  @CsvSource({"'', 4194304", "64K, 65536"})
  void aSharedSegmentHasTheBufferSizeTwiceAndNoName(String setting, long bufferBytes) {
    CyclicBarrier linked = new CyclicBarrier(2);
    Ranks.run(
        2,
        Route.SHM.options("MCCL_BUFFSIZE", setting),
        comm -> {
          comm.allReduce(new long[4_000_000], ReduceOp.SUM);
          long usual = "aarch64".equals(System.getProperty("os.arch")) ? 1 << 20 : 4 << 20;
          long expected = 2 * Math.min(bufferBytes, usual);
          for (String mapping : assertThat(segments()).hasSize(2).actual()) {
            assertThat(mapping).endsWith("(deleted)");
            assertThat(sizeOf(mapping)).isBetween(expected, expected + 16_384);
          }
          linked.await();
        });
    assertThat(segments()).isEmpty();
  }

  @Test
  void ringsShrinkSoThatManyRanksFitAContainersSharedMemory() {
    Ranks.run(
        8,
        Route.SHM.options(),
        comm -> {
          comm.barrier();
          long pairs = 8 * 7 / 2;
          assertThat(segments())
              .isNotEmpty()
              .allMatch(segment -> sizeOf(segment) * pairs < 64 << 20);
          comm.barrier();
        });
  }

  private static List<String> segments() {
    try {
      return Files.readAllLines(Path.of("/proc/self/maps")).stream()
          .filter(line -> line.contains("/dev/shm/jccl-"))
          .toList();
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  private static long sizeOf(String mapping) {
    String[] range = mapping.split("[- ]");
    return Long.parseLong(range[1], 16) - Long.parseLong(range[0], 16);
  }

  @ParameterizedTest
  @EnumSource
  void closingLeavesNoDescriptorOrThread(Route route) throws InterruptedException {
    var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    Ranks.run(3, route.options(), Communicator::barrier);
    long descriptors = system.getOpenFileDescriptorCount();
    for (int i = 0; i < 20; i++) {
      Ranks.run(3, route.options(), Communicator::barrier);
    }
    // The network thread closes the last sockets a moment later.
    for (int i = 0; i < 500 && system.getOpenFileDescriptorCount() > descriptors; i++) {
      Thread.sleep(10);
    }
    assertThat(system.getOpenFileDescriptorCount()).isLessThanOrEqualTo(descriptors);
    assertThat(Thread.getAllStackTraces().keySet())
        .filteredOn(thread -> thread.getName().startsWith("jccl-"))
        .hasSize(1);
  }

  @Test
  void linksAreMeasuredOnceInAProcessAndNeverWhenDeterministic() {
    Map<String, String> options = Map.of("MCCL_DEBUG", "INFO", "JCCL_HOST_ID", "never-seen");
    assertThat(logWith(options)).contains("inside a server, as measured");
    assertThat(logWith(options))
        .contains("inside a server, as remembered")
        .doesNotContain("measured");
    assertThat(logWith(Map.of("MCCL_DEBUG", "INFO", "HCCL_DETERMINISTIC", "true")))
        .doesNotContain("inside a server");
  }

  @Test
  void eachDebugLevelAddsItsLines() {
    assertThat(logAt("")).isEmpty();
    assertThat(logAt("version")).contains("JCCL VERSION").doesNotContain("JCCL WARN");
    assertThat(logAt("WARN")).contains("JCCL WARN rank 0 failed").doesNotContain("JCCL INFO");
    assertThat(logAt("INFO"))
        .contains("MCCL_DEBUG=INFO from option", "link to rank 1, lane 0, over P2P")
        .doesNotContain("JCCL TRACE");
    assertThat(logAt("TRACE")).contains("[1] JCCL TRACE call 1, barrier");
  }

  private static String logAt(String level) {
    return logWith(Map.of("MCCL_DEBUG", level));
  }

  private static String logWith(Map<String, String> options) {
    PrintStream original = System.out;
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setOut(new PrintStream(log, true, UTF_8));
    CyclicBarrier passed = new CyclicBarrier(2);
    try {
      Ranks.run(
          2,
          options,
          comm -> {
            comm.barrier();
            passed.await();
            if (comm.rank() == 0) {
              comm.abort(new Exception("on purpose"));
            }
          });
    } finally {
      System.setOut(original);
    }
    return log.toString(UTF_8);
  }
}
