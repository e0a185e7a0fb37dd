package io.jccl.transports.ib;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RdmaPortTest {
  @Test
  void listsTheGidsInUse(@TempDir Path root) throws IOException {
    try (Fabric fabric = Fabric.model(root)) {
      String folder = fabric.addPort("roce1:2", "Ethernet");
      RdmaPort port = new RdmaPort(root.resolve(folder));
      assertThat(port).hasToString("roce1:2");
      assertThat(port.gids()).isEmpty();

      fabric.write(folder + "/gids/0", "fe80:0000:0000:0000:0202:c9ff:feb6:7c70");
      fabric.write(folder + "/gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000");
      fabric.write(folder + "/gids/2", "0000:0000:0000:0000:0000:0000:0000:0000");
      fabric.write(folder + "/gids/10", "0000:0000:0000:0000:0000:ffff:c0a8:0146");
      fabric.write(folder + "/gid_attrs/types/10", "RoCE v2");
      fabric.write(folder + "/gid_attrs/ndevs/10", "eth1");
      assertThat(port.gids())
          .map(RdmaPort.Gid::toString)
          .containsExactly(
              "0 (fe80:0000:0000:0000:0202:c9ff:feb6:7c70)", "10 (192.168.1.70, RoCE v2, eth1)");
    }
  }
}
