package io.jccl.transports.ib;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Ranks;
import io.jccl.testing.StandardOutput;
import io.jccl.transports.ForcedTransport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Tests whose ranks are threads that talk through the IB transport. */
abstract class OnFabric {
  Fabric fabric;

  @BeforeEach
  void openFabric(@TempDir Path folder) throws IOException {
    fabric = Fabric.open(folder);
  }

  @AfterEach
  void closeFabric() {
    fabric.close();
  }

  static Map<String, String> options(String... namesAndValues) {
    Map<String, String> options = ForcedTransport.SOCKET.options(namesAndValues);
    options.putIfAbsent("MCCL_NET", "IB");
    options.putIfAbsent("MCCL_IB_DISABLE", "0");
    options.putIfAbsent("MCCL_IB_GID_INDEX", "-1");
    options.putIfAbsent("HCCL_DETERMINISTIC", "true");
    return options;
  }

  /** With no network forced: why two ranks pass RDMA over, and that sockets then link them. */
  static String refusalWith(IntFunction<Map<String, String>> optionsOfRank) {
    Ranks.Body overSockets =
        comm -> {
          comm.barrier();
          assertThat(comm.describe()).contains("over Socket with");
        };
    IntFunction<Map<String, String>> unforced =
        rank -> {
          Map<String, String> options = optionsOfRank.apply(rank);
          options.putAll(Map.of("MCCL_NET", "", "MCCL_DEBUG", "WARN"));
          return options;
        };
    String log = StandardOutput.of(() -> Ranks.run(2, unforced, overSockets));
    assertThat(log).contains("WARN RDMA is passed over");
    return log;
  }

  static Map<String, String> logging(String... namesAndValues) {
    Map<String, String> options = options(namesAndValues);
    options.putAll(Map.of("MCCL_DEBUG", "INFO", "MCCL_DEBUG_SUBSYS", "NET"));
    return options;
  }
}
