package io.jccl.internal.topology;

import static io.jccl.internal.topology.Topologies.allPaths;
import static io.jccl.internal.topology.Topologies.path;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.topology.Device.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The elements and attributes that NCCL and RCCL write into their dumps of real machines. */
class NcclDumpsTest {
  private static final String GPU = "<pci busid='0000:11:00.0'><gpu dev='0'/></pci>";
  private static final String NIC =
      "<pci busid='0000:21:00.0'><nic><net name='ib0' speed='400000'/></nic></pci>";

  @TempDir Path folder;

  /** Also checks that JCCL's own dump of the topology keeps every path. */
  private Topology parse(String cpus) throws IOException {
    Topology topology = Topologies.parse(folder, cpus);
    Path dump = Files.writeString(folder.resolve("dump.xml"), topology.toXml());
    assertThat(allPaths(Topology.read(dump))).isEqualTo(allPaths(topology));
    return topology;
  }

  @Test
  void anInterfaceThatIsListedTwiceIsReadAndDetectedOnce() throws IOException {
    Topology file =
        parse(
            """
            <cpu numaid='0'><nic>
              <net name='tunl0' dev='0' speed='80000'/><net name='tunl0' dev='1' speed='80000'/>
            </nic></cpu>
            """);
    assertThat(path(file, "CPU0", "tunl0")).isEqualTo("PHB 10 GB/s");
    Topology merged = merged(file, "tunl0");
    assertThat(merged.all(Kind.NIC)).map(Device::netName).containsExactly("tunl0");
    assertThat(path(merged, "CPU0", "tunl0")).isEqualTo("PHB 10 GB/s");
  }

  private Topology merged(Topology file, String... interfaces) throws IOException {
    FakeLinux linux = FakeLinux.server(Files.createDirectory(folder.resolve("root")));
    linux.write("var/run/nvidia-topologyd/virtualTopology.xml", file.toXml());
    return linux.topology(List.of(interfaces));
  }

  @Test
  void aChipToChipLinkJoinsAGpuToItsCpuAndCountsOnceForSeveralRanks() throws IOException {
    String gpu = "<gpu dev='0' sm='90' rank='%d'><c2c bw='44700' count='10'/></gpu>";
    Topology topology =
        parse(
            "<cpu numaid='0'><pci busid='0009:01:00.0' link_speed='16.0 GT/s PCIe' link_width='1'>"
                + gpu.formatted(0)
                + gpu.formatted(1)
                + "</pci>"
                + NIC
                + "</cpu>");
    assertThat(topology.all(Kind.GPU)).hasSize(1);
    assertThat(path(topology, "GPU0", "CPU0")).isEqualTo("C2C 447 GB/s");
    assertThat(path(topology, "GPU0", "ib0")).isEqualTo("PHB 12 GB/s");
  }

  @Test
  void aPciLinkJoinsTwoSwitchesAndOutlivesMerging() throws IOException {
    Topology topology =
        parse(
            """
            <cpu numaid='0'>
              <pci busid='0000:a0:00.0'><pcilink target='0000:b0:00.0'/><pcilink target='0000:c0:00.0'/>
                <pci busid='0000:a1:00.0'><nic><net name='a' speed='80000'/></nic></pci></pci>
              <pci busid='0000:b0:00.0'>
                <pci busid='0000:b1:00.0'><nic><net name='b' speed='80000'/></nic></pci></pci>
            </cpu>
            """);
    assertThat(path(topology, "a", "b")).isEqualTo("PXB 10 GB/s");
    assertThat(path(merged(topology, "a", "b"), "b", "a")).isEqualTo("PXB 10 GB/s");
  }

  @ParameterizedTest
  @CsvSource({
    "0xc030, 0x0072, 0x1003, PIX",
    "0xc010, 0xa096, 0xa096, PIX",
    "0xc030, 0x0072, 0x0072, PXB"
  })
  void theTwoLevelsOfABroadcomSwitchCountAsOne(
      String device, String upper, String lower, String type) throws IOException {
    String start =
        "<pci busid='0000:%s:00.0' class='0x060400' vendor='0x1000' device='%s'"
            + " subsystem_vendor='0x1000' subsystem_device='%s'>";
    Topology topology =
        parse(
            String.join(
                "",
                "<cpu numaid='0'>" + start.formatted("01", device, upper),
                start.formatted("10", device, lower) + GPU + "</pci>",
                start.formatted("20", device, lower) + NIC + "</pci>",
                "</pci></cpu>"));
    assertThat(path(topology, "GPU0", "ib0")).isEqualTo(type + " 12 GB/s");
  }

  @Test
  void fusedPortsCountOnceInAFileAndEachByItselfOnAMachine() throws IOException {
    Topology file =
        parse(
            """
            <cpu numaid='0'><pci busid='0000:a1:00.0'><nic>
              <net name='a' net='0'/><net name='b' net='0'/><net name='a+b'/>
            </nic></pci></cpu>
            """);
    assertThat(file.all(Kind.NIC)).map(Device::netName).containsExactly("a+b");
    assertThat(merged(file, "a", "b").all(Kind.NIC)).map(Device::netName).containsExactly("a", "b");
  }

  @Test
  void ofADumpOfSeveralHostsTheFirstIsRead() throws IOException {
    String host = "<cpu host_hash='%s' numaid='%d'>%s</cpu>";
    Topology topology =
        parse(
            host.formatted("0xa1", 0, GPU)
                + host.formatted("0xb2", 0, GPU + NIC)
                + host.formatted("0xa1", 1, ""));
    assertThat(topology.endpoints()).hasToString("[GPU0, CPU0, CPU1]");
  }

  @ParameterizedTest
  @CsvSource({"gcn, gfx908, 48", "gcn, gfx90a, 72", "gcn, gfx942, 96", "sm, 86, 24", "sm, 80, 40"})
  void theArchitectureOfAGpuSetsTheSpeedOfItsLinks(String name, String value, int width)
      throws IOException {
    Topology topology =
        parse(
            """
            <cpu numaid='0'>%s<pci busid='0000:12:00.0'>
              <gpu dev='1' %s='%s'><xgmi target='0000:11:00.0' count='2' tclass='0x120000'/></gpu>
            </pci></cpu>
            """
                .formatted(GPU, name, value));
    assertThat(path(topology, "GPU0", "GPU1")).isEqualTo("NVL " + width + " GB/s");
  }

  @ParameterizedTest
  @CsvSource({
    "AuthenticAMD, 23, 49, 16",
    "AuthenticAMD, 175, 1, 24",
    "AuthenticAMD, 26, 2, 32",
    "GenuineIntel, 6, 173, 40"
  })
  void theModelOfACpuSetsTheSpeedBetweenNodes(String vendor, int family, int model, int width)
      throws IOException {
    String cpu = "<cpu numaid='%d' vendor='%s' familyid='%d' modelid='%d'/>";
    Topology topology =
        parse(cpu.formatted(0, vendor, family, model) + cpu.formatted(1, vendor, family, model));
    assertThat(path(topology, "CPU0", "CPU1")).isEqualTo("SYS " + width + " GB/s");
  }
}
