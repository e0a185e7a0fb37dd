package io.jccl.transports.plugin;

import static io.jccl.ReduceOp.AVG;
import static io.jccl.ReduceOp.MAX;
import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.JcclException.Reason;
import io.jccl.testing.Checks;
import io.jccl.testing.OnGpus;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

public class DeviceCollNetTest extends OnGpus {
  /** A machine without a compiler is given the example plugin ready built. */
  public static List<Map<String, String>> inNetwork(
      List<Map<String, String>> ranks, String servers) {
    String plugin =
        Objects.requireNonNullElseGet(
            System.getProperty("jccl.test.plugin"), () -> TestPlugin.EXAMPLE.file.toString());
    ranks.forEach(
        rank ->
            rank.putAll(
                Map.of(
                    "MCCL_NET_PLUGIN", plugin,
                    "MCCL_COLLNET_ENABLE", "1",
                    "MCCL_ALGO", "CollNet")));
    return spread(ranks, servers);
  }

  @Test
  void theNetworkReducesDeviceMemoryWhileTheHostUsesItToo() {
    run(
        inNetwork(on("0 0 0"), "a b a"),
        comm -> {
          for (int count : new int[] {0, 3, 700_001}) {
            new Checks(comm, ElementType.INT32).allReduce(count % 1000, AVG, comm.rank() == 1);
            new Checks(comm, ElementType.INT32).allReduce(count, SUM, comm.rank() == 1);
            assertThat(comm.lastAlgorithms()).contains("CollNet");
          }
          long stream = cuda(comm).threadStream();
          try (Buffer buffer = filled(comm, 100_000, 1)) {
            comm.gpu().enqueue(stream, () -> comm.allReduce(buffer, SUM));
            int[] onHost = {comm.rank()};
            comm.allReduce(onHost, SUM);
            comm.gpu().synchronize(stream);
            assertFilled(buffer, 3);
            assertThat(onHost).containsExactly(3);
          }
        });
  }

  @Test
  void callsThatDifferFail() {
    assumeThorough();
    run(
        inNetwork(on("0 0"), "a b"),
        comm -> {
          try (Buffer buffer = filled(comm, 100, 1)) {
            assertFails(
                () -> comm.allReduce(buffer, comm.rank() == 0 ? SUM : MAX),
                Reason.MISMATCH,
                "the ranks disagree");
          }
        });
  }

  @Tag("MCCL_GRAPH_REGISTER")
  @Test
  void ranksOfOneProcessRegisterNoBuffers() {
    assertThat(
            logOf(
                inNetwork(on("0 0 0", "MCCL_GRAPH_REGISTER", "1"), "a a b"),
                comm -> replayOnNewData(comm, 5_000)))
        .contains("graphs register no buffer: rank 0 and rank 1 share a process");
  }
}
