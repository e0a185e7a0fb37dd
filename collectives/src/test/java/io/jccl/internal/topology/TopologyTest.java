package io.jccl.internal.topology;

import static io.jccl.internal.topology.Topologies.SAMPLE;
import static io.jccl.internal.topology.Topologies.allPaths;
import static io.jccl.internal.topology.Topologies.device;
import static io.jccl.internal.topology.Topologies.parse;
import static io.jccl.internal.topology.Topologies.path;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.topology.Device.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopologyTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "GPU0, GPU0, LOC - GB/s",
    "GPU0, GPU1, NVL 240 GB/s",
    "GPU0, ens1, PIX 12.5 GB/s",
    "gpu2, GPU3, PXB 12 GB/s",
    "GPU2, mgmt0, PHB 0.125 GB/s",
    "GPU2, CPU1, PHB 24 GB/s",
    "GPU0, B1:00.0, SYS 22 GB/s",
    "NIC0, NIC1, SYS 12.5 GB/s"
  })
  void aPathHasItsWorstTypeAndNarrowestLink(String from, String to, String expected)
      throws IOException {
    Topology sample = Topology.read(SAMPLE);
    assertThat(path(sample, from, to)).isEqualTo(expected).isEqualTo(path(sample, to, from));
  }

  @ParameterizedTest
  @CsvSource({
    "2.5 GT/s, 16, 3",
    "5.0 GT/s PCIe, 4, 1.5",
    "8 GT/s, 0, 12",
    "16GT/s, 8, 12",
    "32 GT/s PCIe/s, 16, 48",
    "64.0 GT/s PCIe, '', 96",
    "Unknown speed, 16, 12",
    "'', 1, 0.75"
  })
  void aPciLinkIsItsLanesTimesTheirSpeed(String speed, String lanes, String expected)
      throws IOException {
    String xml =
        "<cpu numaid='0'><pci busid='01:00.0' class='0x03' link_speed='%s' link_width='%s'/></cpu>";
    assertThat(path(parse(folder, xml.formatted(speed, lanes)), "GPU0", "CPU0"))
        .isEqualTo("PHB " + expected + " GB/s");
  }

  private static String gpu(int bus, int sm, String links) {
    return "<pci busid='0%d:00.0'><gpu sm='%d'>%s</gpu></pci>".formatted(bus, sm, links);
  }

  @Test
  void allNvSwitchesAreOneAndTheirLinksAddUp() throws IOException {
    String links =
        "<nvlink target='a0:00.0' count='2' tclass='0x068000'/>"
            + "<nvlink target='a1:00.0' count='3' tclass='0x068000'/>";
    Topology topology =
        parse(folder, "<cpu numaid='0'>" + gpu(1, 100, links) + gpu(2, 100, links) + "</cpu>");
    assertThat(path(topology, "GPU0", "GPU1")).isEqualTo("NVL 200 GB/s");
  }

  @Test
  void noPathPassesThroughAGpu() throws IOException {
    String hub = "<xgmi target='01:00.0'/><xgmi target='03:00.0'/><xgmi target='09:00.0'/>";
    Topology topology =
        parse(
            folder, "<cpu numaid='0'>" + gpu(1, 0, "") + gpu(2, 0, hub) + gpu(3, 0, "") + "</cpu>");
    assertThat(path(topology, "GPU0", "GPU1")).isEqualTo("NVL 20 GB/s");
    assertThat(path(topology, "GPU0", "GPU2")).isEqualTo("PHB 12 GB/s");
  }

  @Test
  void devicesAreNumberedByDevIfAllHaveOneAndElseByBusId() throws IOException {
    String xml =
        "<cpu numaid='0'><pci busid='10000:01:00.0'><gpu dev='4'/></pci>"
            + "<pci busid='ffff:02:00.0' class='0x02'><gpu %s/></pci></cpu>";
    assertThat(parse(folder, xml.formatted("dev='5'")).all(Kind.GPU))
        .map(gpu -> gpu + " " + gpu.busId())
        .containsExactly("GPU4 10000:01:00.0", "GPU5 ffff:02:00.0");
    assertThat(parse(folder, xml.formatted("")).all(Kind.GPU))
        .map(gpu -> gpu + " " + gpu.busId())
        .containsExactly("GPU0 ffff:02:00.0", "GPU1 10000:01:00.0");
  }

  @Test
  void eachPortOfACardIsANicAndASpeedThatIsNotPositiveIsTenGigabits() throws IOException {
    Topology topology =
        parse(
            folder,
            "<cpu numaid='0'><pci busid='01:00.0'><nic><net name='a' speed='-1'/>"
                + "<net name='b' speed='400000'/></nic></pci></cpu>");
    assertThat(path(topology, "NIC0", "CPU0")).isEqualTo("PHB 1.25 GB/s");
    assertThat(path(topology, "NIC1", "CPU0")).isEqualTo("PHB 12 GB/s");
    assertThat(path(topology, "a", "b")).isEqualTo("PIX 1.25 GB/s");
  }

  @Test
  void whatIsWrittenReadsBackTheSame() throws IOException {
    Topology sample = Topology.read(SAMPLE);
    Topology again = Topology.read(Files.writeString(folder.resolve("again.xml"), sample.toXml()));
    assertThat(allPaths(again)).isEqualTo(allPaths(sample));
    assertThat(again.toXml()).isEqualTo(sample.toXml());

    Topology odd = parse(folder, "<cpu numaid='0'><nic><net name='&lt;é&amp;\"'/></nic></cpu>");
    Path written = Files.writeString(folder.resolve("odd.xml"), odd.toXml());
    assertThat(device(Topology.read(written), "NIC0").netName()).isEqualTo("<é&\"");
  }

  @Test
  void masksSurviveBothNotations() {
    assertThat(CpuMasks.formatList(CpuMasks.parse("1,0,f0000005"))).isEqualTo("0,2,28-31,64");
    Random random = new Random(1);
    for (int i = 0; i < 100; i++) {
      BitSet cores = new BitSet();
      random.ints(random.nextInt(30), 0, 200).forEach(cores::set);
      assertThat(CpuMasks.parse(CpuMasks.format(cores))).isEqualTo(cores);
      assertThat(CpuMasks.parseList(CpuMasks.formatList(cores))).isEqualTo(cores);
    }
  }
}
