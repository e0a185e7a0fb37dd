package io.jccl.internal.topology;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.tuner.Planning;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdaptersTest {
  @TempDir Path root;
  private FakeLinux linux;

  @BeforeEach
  void addAdapters() throws IOException {
    linux = FakeLinux.server(root);
    for (String port : List.of("mlx5_1:1", "mlx5_1:2", "mlx5_10:1", "mlx5_2:1")) {
      port(port, "4: ACTIVE", "InfiniBand");
    }
    port("mlx5_3:1", "1: DOWN", "Ethernet");
    port("efa_0:1", "4: ACTIVE", "Unknown");
  }

  private String port(String name, String state, String linkLayer) throws IOException {
    String folder = "sys/class/infiniband/" + name.replace(":", "/ports/");
    linux.write(folder + "/state", state);
    linux.write(folder + "/link_layer", linkLayer);
    linux.write(folder + "/rate", "200 Gb/sec (4X HDR)");
    return folder;
  }

  private List<Port> usable(String... assignments) {
    return new Adapters(root).usable(Planning.settings(assignments));
  }

  @Tag("MCCL_IB_HCA")
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mlx5               | [mlx5_1:1, mlx5_1:2, mlx5_2:1, mlx5_10:1]
          mlx5_1             | [mlx5_1:1, mlx5_1:2, mlx5_10:1]
          =mlx5_1            | [mlx5_1:1, mlx5_1:2]
          =mlx5_2:1,mlx5_1:2 | [mlx5_1:2, mlx5_2:1]
          mlx5_1:1           | [mlx5_1:1, mlx5_10:1]
          ^=mlx5_1,mlx5_4    | [mlx5_2:1, mlx5_10:1]
          ^mlx5_1:1          | [mlx5_1:2, mlx5_2:1]
          =mlx5_3,efa_0      | []
          """)
  void theFilterChoosesAmongActivePortsInTheSystemsOrder(String filter, String chosen) {
    assertThat(usable("MCCL_IB_HCA=" + filter)).hasToString(chosen);
  }

  @Test
  void portsPastTheThirtySecondAreDropped() throws IOException {
    for (int i = 11; i < 45; i++) {
      port("mlx5_" + i + ":1", "4: ACTIVE", "Ethernet");
    }
    assertThat(usable()).hasSize(32).last().hasToString("mlx5_38:1");
    assertThat(usable("MCCL_IB_HCA==mlx5_44")).hasSize(1);
  }

  @Tag("MCCL_IB_DISABLE")
  @Test
  void noneIsUsableOnceTheNetworkIsRuledOut() {
    assertThat(usable("MCCL_NET=ib")).hasSize(4);
    assertThat(usable("MCCL_NET=Socket")).isEmpty();
    assertThat(usable("MCCL_IB_DISABLE=1")).isEmpty();
    assertThat(new Adapters(root).whyNone(Planning.settings("MCCL_IB_DISABLE=1")))
        .contains("MCCL_IB_DISABLE", "turns it off");
  }

  @Test
  void saysWhatItLookedForAndFound(@TempDir Path bare) {
    assertThat(new Adapters(root).whyNone(Planning.settings("MCCL_IB_HCA=mlx4")))
        .contains("sys/class/infiniband", "MCCL_IB_HCA", "mlx4", "mlx5_3:1 (Ethernet, DOWN)");
    assertThat(new Adapters(bare).whyNone(Planning.settings())).endsWith("found no adapter");
  }

  @Test
  void adaptersJoinTheTopologyAndARanksLocation() throws IOException {
    linux.link(
        "sys/class/infiniband/mlx5_1/device",
        linux.pci(0, FakeLinux.NIC, "0x15b3", "00:01.0", "10:00.0", "11:03.0", "17:00.0"));
    linux.link(
        "sys/class/infiniband/mlx5_2/device",
        linux.pci(1, FakeLinux.NIC, "0x15b3", "80:02.0", "82:00.0"));
    String chosen = "MCCL_IB_HCA==mlx5_1,mlx5_2";
    Topology topology = linux.topology(List.of("eth0"), chosen);
    assertThat(topology.all(Device.Kind.NIC))
        .map(Device::netName)
        .containsExactly("eth0", "mlx5_1", "mlx5_1:2", "mlx5_2");
    DirectAccess access = new DirectAccess(topology, Planning.settings());
    Device gpu = topology.find("GPU0").orElseThrow();
    assertThat(topology.all(Device.Kind.NIC))
        .map(nic -> access.receivesByGdr(gpu, nic))
        .containsExactly(false, true, true, false);

    String encoded = linux.bind("30").locate(List.of("eth0"), false, chosen).encode();
    assertThat(encoded).isEqualTo("1,SYS:10.0;SYS:10.0,SYS:10.0,PHB:24.0");
    assertThat(Location.decode(encoded).onAdapters().nics()).hasSize(3);
  }
}
