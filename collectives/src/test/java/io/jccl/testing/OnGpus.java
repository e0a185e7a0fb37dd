package io.jccl.testing;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.Gpu;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.DriverCalls;
import io.jccl.internal.gpu.driver.GpuBackend;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs each test on real GPUs and on the stand-in, and checks that it frees all its memory. */
@ParameterizedClass(name = "{0}")
@MethodSource("chosen")
public abstract class OnGpus {
  @Parameter protected Gpus gpus;

  private long bytesBefore;

  static List<Gpus> chosen() {
    String only = System.getProperty("jccl.test.gpus");
    return only == null ? List.of(Gpus.values()) : List.of(Gpus.valueOf(only));
  }

  @BeforeEach
  void takeGpus() {
    bytesBefore = MemoryKind.bytesInUse();
    gpus.take();
  }

  @AfterEach
  void allWasFreed() {
    Gpus.release();
    assertThat(MemoryKind.bytesInUse()).as("bytes in use").isLessThanOrEqualTo(bytesBefore);
  }

  /**
   * Whether to run the slow tests too. A real GPU is fast enough for them, and the stand-in is not.
   */
  public boolean isThorough() {
    return gpus == Gpus.CARD || Boolean.getBoolean("jccl.test.long");
  }

  public void assumeThorough() {
    assumeTrue(isThorough(), "runs with -Djccl.test.long=true");
  }

  public void assumeStandIn() {
    assumeTrue(gpus == Gpus.STAND_IN, "needs the stand-in's links between GPUs");
  }

  /** Each rank's settings, from its GPU in a list such as {@code 0 0 1}. */
  public List<Map<String, String>> on(String list, String... settings) {
    return Arrays.stream(list.split(" "))
        .map(gpu -> gpus.options(Integer.parseInt(gpu), settings))
        .toList();
  }

  public static void run(List<Map<String, String>> ranks, Ranks.Body body) {
    Ranks.run(ranks.size(), ranks::get, body);
  }

  public static String logOf(List<Map<String, String>> ranks, Ranks.Body body) {
    ranks.forEach(rank -> rank.putAll(Map.of("MCCL_DEBUG", "INFO", "MCCL_DEBUG_SUBSYS", "ALL")));
    return StandardOutput.of(() -> run(ranks, body));
  }

  /** Puts the ranks on servers, from a list such as {@code a a b}. */
  public static List<Map<String, String>> spread(List<Map<String, String>> ranks, String servers) {
    String[] names = servers.split(" ");
    for (int rank = 0; rank < names.length; rank++) {
      ranks.get(rank).put("JCCL_HOST_ID", names[rank]);
    }
    return ranks;
  }

  /** Returns the rank's GPU, for what a user's program would do with CUDA itself. */
  public static Accelerator cuda(Communicator comm) {
    return GpuBackend.current().gpu(comm.gpu().index());
  }

  public static Buffer filled(Communicator comm, int count, int value) {
    Buffer buffer = comm.gpu().allocate(ElementType.INT32, count);
    fill(buffer, value);
    return buffer;
  }

  /** Element i becomes {@code value * (i + 1)}, so that a sum is such a ramp too. */
  public static void fill(Buffer buffer, int value) {
    Buffer.of(ramp(buffer, value)).copyTo(buffer);
  }

  public static void assertFilled(Buffer buffer, int value) {
    int[] actual = new int[(int) buffer.count()];
    buffer.copyTo(Buffer.of(actual));
    assertThat(Arrays.mismatch(actual, ramp(buffer, value))).as("first wrong element").isNegative();
  }

  private static int[] ramp(Buffer buffer, int value) {
    int[] values = new int[(int) buffer.count()];
    Arrays.setAll(values, i -> value * (i + 1));
    return values;
  }

  public static void assertFails(Runnable call, Reason reason, String... parts) {
    assertThatExceptionOfType(JcclException.class)
        .isThrownBy(call::run)
        .withMessageContainingAll(parts)
        .extracting(JcclException::reason)
        .isEqualTo(reason);
  }

  public static void sum(Communicator comm, Buffer buffer, boolean onStream) {
    if (onStream) {
      long stream = cuda(comm).threadStream();
      comm.gpu().enqueue(stream, () -> comm.allReduce(buffer, SUM));
      comm.gpu().synchronize(stream);
    } else {
      comm.allReduce(buffer, SUM);
    }
  }

  public static void replayOnNewData(Communicator comm, int count) {
    Accelerator cuda = cuda(comm);
    Gpu gpu = comm.gpu();
    long stream = cuda.threadStream();
    int size = comm.size();
    try (Buffer input = filled(comm, count, 0);
        Buffer sum = filled(comm, count, 0);
        Buffer shifted = filled(comm, count, 0)) {
      Runnable shift =
          () -> {
            comm.send(input, (comm.rank() + 1) % size);
            comm.receive(shifted, (comm.rank() + size - 1) % size);
          };
      long graph =
          new DriverCalls(cuda)
              .capture(
                  stream,
                  () -> {
                    gpu.enqueue(stream, () -> comm.allReduce(input, sum, SUM));
                    gpu.enqueue(stream, shift);
                  });
      for (int round = 1; round <= 3; round++) {
        fill(input, round * (comm.rank() + 1));
        new DriverCalls(cuda).replay(graph, stream);
        gpu.synchronize(stream);
        assertFilled(sum, round * size * (size + 1) / 2);
        assertFilled(shifted, round * ((comm.rank() + size - 1) % size + 1));
        comm.allReduce(sum, SUM);
        assertFilled(sum, round * size * size * (size + 1) / 2);
      }
      destroy(comm, graph);
    }
  }

  /** CUDA tells of a graph's end a moment later, on a thread of its own. */
  public static void destroy(Communicator comm, long graph) {
    new DriverCalls(cuda(comm)).destroyGraph(graph);
    Ranks.eventually(() -> new DriverCalls(cuda(comm)).graphsInUse() == 0);
    comm.gpu().synchronize(cuda(comm).threadStream());
  }
}
