package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.internal.device.Accelerator;
import io.jccl.internal.device.Backend;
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
abstract class OnGpus {
  @Parameter Gpus gpus;

  private long bytesBefore;

  static List<Gpus> chosen() {
    String only = System.getProperty("jccl.test.gpus");
    return only == null ? List.of(Gpus.values()) : List.of(Gpus.valueOf(only));
  }

  @BeforeEach
  void takeGpus() {
    bytesBefore = Memory.bytesInUse();
    gpus.take();
  }

  @AfterEach
  void allWasFreed() {
    Gpus.release();
    assertThat(Memory.bytesInUse()).as("bytes in use").isLessThanOrEqualTo(bytesBefore);
  }

  /** A card is fast enough for everything. */
  boolean isThorough() {
    return gpus == Gpus.CARD || Boolean.getBoolean("jccl.test.long");
  }

  void assumeThorough() {
    assumeTrue(isThorough(), "runs with -Djccl.test.long=true");
  }

  void assumeStandIn() {
    assumeTrue(gpus == Gpus.STAND_IN, "needs the stand-in's links between GPUs");
  }

  /** Each rank's settings, from its GPU in a list such as {@code 0 0 1}. */
  List<Map<String, String>> on(String list, String... settings) {
    return Arrays.stream(list.split(" "))
        .map(gpu -> gpus.options(Integer.parseInt(gpu), settings))
        .toList();
  }

  static void run(List<Map<String, String>> ranks, Ranks.Body body) {
    Ranks.run(ranks.size(), ranks::get, body);
  }

  static String logOf(List<Map<String, String>> ranks, Ranks.Body body) {
    ranks.forEach(rank -> rank.putAll(Map.of("MCCL_DEBUG", "INFO", "MCCL_DEBUG_SUBSYS", "ALL")));
    return LogTest.outputOf(() -> run(ranks, body));
  }

  /** Puts the ranks on servers, from a list such as {@code a a b}. */
  static List<Map<String, String>> spread(List<Map<String, String>> ranks, String servers) {
    String[] names = servers.split(" ");
    for (int rank = 0; rank < names.length; rank++) {
      ranks.get(rank).put("JCCL_HOST_ID", names[rank]);
    }
    return ranks;
  }

  /** For what a program would do with CUDA itself. */
  static Accelerator cuda(Communicator comm) {
    return Backend.current().gpu(comm.gpu().index());
  }

  static Buffer filled(Communicator comm, int count, int value) {
    Buffer buffer = comm.gpu().allocate(ElementType.INT32, count);
    fill(buffer, value);
    return buffer;
  }

  /** Element i becomes {@code value * (i + 1)}, so that a sum is such a ramp too. */
  static void fill(Buffer buffer, int value) {
    Buffer.of(ramp(buffer, value)).copyTo(buffer);
  }

  static void assertFilled(Buffer buffer, int value) {
    int[] actual = new int[(int) buffer.count()];
    buffer.copyTo(Buffer.of(actual));
    assertThat(Arrays.mismatch(actual, ramp(buffer, value))).as("first wrong element").isNegative();
  }

  private static int[] ramp(Buffer buffer, int value) {
    int[] values = new int[(int) buffer.count()];
    Arrays.setAll(values, i -> value * (i + 1));
    return values;
  }
}
