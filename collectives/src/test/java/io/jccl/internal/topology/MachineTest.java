package io.jccl.internal.topology;

import static io.jccl.internal.topology.Topologies.allPaths;
import static io.jccl.internal.topology.Topologies.device;
import static io.jccl.internal.topology.Topologies.path;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.topology.Device.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MachineTest {
  private static final List<String> BOTH = List.of("eth0", "eth1");

  @TempDir Path root;
  private FakeLinux linux;

  @BeforeEach
  void makeServer() throws IOException {
    linux = FakeLinux.server(root);
  }

  @Test
  void detectsNodesSwitchesGpusAndNics() {
    Topology topology = linux.topology(BOTH);
    assertThat(topology.endpoints()).hasToString("[GPU0, GPU1, NIC0, NIC1, CPU0, CPU1]");
    assertThat(topology.all(Kind.SWITCH)).hasToString("[0000:10:00.0, 0000:14:00.0]");
    assertThat(device(topology, "CPU1").cores()).hasToString("{4, 5, 6, 7}");
    assertThat(path(topology, "GPU0", "eth0")).isEqualTo("PIX 12.5 GB/s");
    assertThat(path(topology, "GPU0", "GPU1")).isEqualTo("PXB 24 GB/s");
    assertThat(path(topology, "GPU0", "eth1")).isEqualTo("SYS 10 GB/s");
    assertThat(linux.warnings).isEmpty();
  }

  @Test
  void aLinkIsAsSlowAsItsSlowerEnd() throws IOException {
    linux.write("sys/devices/pci0000:00/0000:80:01.0/max_link_speed", "8.0 GT/s PCIe");
    linux.write("sys/devices/pci0000:00/0000:80:01.0/0000:81:00.0/max_link_width", "4");
    assertThat(path(linux.topology(BOTH), "CPU1", "eth1")).isEqualTo("PHB 3 GB/s");
  }

  @Test
  void aBondIsWhereItsPortIsAndAnUnknownInterfaceIsOnNoNode() throws IOException {
    linux.write("sys/class/net/bond0/speed", "160000");
    linux.link("sys/class/net/bond0/lower_eth1", "sys/class/net/eth1");
    Topology topology = linux.topology(List.of("veth7", "bond0"));
    assertThat(path(topology, "CPU1", "bond0")).isEqualTo("PHB 20 GB/s");
    assertThat(path(topology, "CPU-1", "NIC0")).isEqualTo("PHB 1.25 GB/s");
  }

  @Test
  void withoutSysfsThereIsOneNodeThatHoldsEveryInterface(@TempDir Path empty) throws IOException {
    FakeLinux bare = new FakeLinux(empty);
    assertThat(bare.locate(BOTH, false).encode()).isEqualTo("-1,PHB:1.25,PHB:1.25");
    bare.write("sys/devices/system/cpu/online", "0-2,5");
    assertThat(bare.topology(BOTH).all(Kind.CPU))
        .map(cpu -> cpu + " " + cpu.cores())
        .containsExactly("CPU0 {0, 1, 2, 5}");
  }

  @Tag("MCCL_TOPO_FILE")
  @Test
  void theFileKeepsItsPlacesAndAttributesAndDetectionFillsTheGaps() throws IOException {
    String file =
        linux.file(
            """
            <cpu numaid='1' affinity='c0'>
              <pci busid='ffff:ff:01.0'>
                <pci busid='0000:16:00.0' class='0x020000' link_width='4'/>
                <pci busid='0000:81:00.0'/>
                <pci busid='0000:99:00.0' class='0x030200'/>
              </pci>
              <pci busid='ffff:ff:02.0'><pci busid='0000:98:00.0'><nic><net name='ib9'/></nic></pci></pci>
              <nic><net name='eth0' dev='7' speed='8000'/></nic>
            </cpu>
            """);
    Topology topology = linux.topology(BOTH, file);
    assertThat(topology.endpoints()).hasToString("[GPU0, GPU1, NIC0, NIC1, CPU0, CPU1]");
    assertThat(path(topology, "GPU1", "eth1")).isEqualTo("PIX 6 GB/s");
    assertThat(path(topology, "CPU1", "NIC0")).isEqualTo("PHB 1 GB/s");
    assertThat(path(topology, "GPU0", "CPU0")).isEqualTo("PHB 24 GB/s");
    assertThat(device(topology, "CPU1").cores()).hasToString("{6, 7}");
    assertThat(topology.toXml()).doesNotContain("0000:99:00.0", "ffff:ff:02.0", "ib9");
  }

  @Test
  void aDeviceThatTheFileLacksJoinsTheSwitchThatItHas() throws IOException {
    String file = linux.file("<cpu numaid='1'><pci busid='0000:10:00.0'/></cpu>");
    assertThat(path(linux.topology(BOTH, file), "GPU1", "CPU1")).isEqualTo("PHB 24 GB/s");
  }

  @Test
  void theDefaultFileIsReadUnlessAnotherIsNamed() throws IOException {
    linux.write(
        "var/run/nvidia-topologyd/virtualTopology.xml", "<system version='1' name='default'/>");
    assertThat(linux.topology(BOTH).name()).isEqualTo("default");
    assertThat(linux.topology(BOTH, linux.file("")).name()).isEmpty();
  }

  @Test
  void aMissingFileIsAWarningButABadOneFails() throws IOException {
    assertThat(allPaths(linux.topology(BOTH, "MCCL_TOPO_FILE=" + root.resolve("none.xml"))))
        .isEqualTo(allPaths(linux.topology(BOTH)));
    assertThat(linux.warnings).singleElement().asString().contains("MCCL_TOPO_FILE", "none.xml");
    String bad = linux.file("<cpu>");
    assertThatExceptionOfType(BadSettingException.class)
        .isThrownBy(() -> linux.locate(BOTH, false, bad));
  }

  @Tag("MCCL_TOPO_DUMP_FILE")
  @Test
  void aDumpLoadsAgainWithTheSamePaths(@TempDir Path empty) throws IOException {
    Path dump = root.resolve("dump.xml");
    linux.locate(BOTH, false, "MCCL_TOPO_DUMP_FILE=" + dump);
    assertThat(dump).doesNotExist();
    linux.locate(BOTH, true, "MCCL_TOPO_DUMP_FILE=" + dump);
    Topology detected = linux.topology(BOTH);
    assertThat(allPaths(Topology.read(dump))).isEqualTo(allPaths(detected));
    assertThat(linux.topology(BOTH, "MCCL_TOPO_FILE=" + dump).toXml()).isEqualTo(detected.toXml());
    assertThat(path(new FakeLinux(empty).topology(BOTH, "MCCL_TOPO_FILE=" + dump), "CPU0", "eth1"))
        .isEqualTo("SYS 10 GB/s");
  }

  @Test
  void aDumpNeverReplacesItsSourceNorFailsTheJob() throws IOException {
    String file = linux.file("<!-- mine -->");
    linux.locate(BOTH, true, file, file.replace("TOPO_FILE", "TOPO_DUMP_FILE"));
    linux.locate(BOTH, true, "MCCL_TOPO_DUMP_FILE=" + root.resolve("no/such/folder"));
    assertThat(Files.readString(root.resolve("topology.xml"))).contains("mine");
    assertThat(linux.warnings).hasSize(2).allMatch(text -> text.contains("MCCL_TOPO_DUMP_FILE"));
  }
}
