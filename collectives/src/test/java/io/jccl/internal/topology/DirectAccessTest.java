package io.jccl.internal.topology;

import static io.jccl.internal.topology.Topologies.SAMPLE;
import static io.jccl.internal.topology.Topologies.device;
import static io.jccl.internal.topology.Topologies.parse;
import static io.jccl.internal.tuner.Planning.settings;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.settings.PathLevel;
import io.jccl.internal.topology.Device.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DirectAccessTest {
  /** GPU0 is NVL from GPU1, PIX from GPU2, PXB from GPU3, PHB from GPU4 and SYS from GPU5. */
  private static final String LADDER =
      """
      <cpu numaid='0'>
        <pci busid='f1:00.0'>
          <pci busid='00:00.0'><gpu sm='70'><nvlink target='01:00.0'/></gpu></pci>
          <pci busid='01:00.0' class='0x03'/>
          <pci busid='02:00.0' class='0x03'/>
          <pci busid='10:00.0' class='0x02'/>
          <pci busid='f2:00.0'>
            <pci busid='03:00.0'><gpu sm='80'/></pci>
            <pci busid='11:00.0' class='0x02'/>
          </pci>
        </pci>
        <pci busid='04:00.0' class='0x03'/>
        <pci busid='12:00.0' class='0x02'/>
      </cpu>
      <cpu numaid='1'>
        <pci busid='05:00.0' class='0x03'/>
        <pci busid='13:00.0' class='0x02'/>
      </cpu>
      """;

  @TempDir Path folder;

  private static String reached(Topology topology, Kind kind, BiPredicate<Device, Device> direct) {
    return topology.all(kind).stream()
        .filter(other -> direct.test(device(topology, "GPU0"), other))
        .map(Device::name)
        .collect(joining(" "));
  }

  @Tag("MCCL_P2P_LEVEL")
  @ParameterizedTest
  @CsvSource({
    "MCCL_P2P_LEVEL=LOC, ''",
    "MCCL_P2P_LEVEL=NVL, GPU1",
    "MCCL_P2P_LEVEL=1, GPU1 GPU2",
    "MCCL_P2P_LEVEL=, GPU1 GPU2 GPU3",
    "MCCL_P2P_LEVEL=PHB, GPU1 GPU2 GPU3 GPU4",
    "MCCL_P2P_LEVEL=SYS, GPU1 GPU2 GPU3 GPU4 GPU5",
    "MCCL_P2P_LEVEL=SYS MCCL_P2P_DISABLE=1, ''"
  })
  void p2pReachesAsFarAsItsLevel(String assignments, String peers) throws IOException {
    Topology ladder = parse(folder, LADDER);
    DirectAccess access = new DirectAccess(ladder, settings(assignments.split(" ")));
    assertThat(reached(ladder, Kind.GPU, access::usesP2p)).isEqualTo(peers);
  }

  @Test
  void twoGpusOnAmdUseP2pAtAnyDistance() throws IOException {
    String two = "<pci busid='01:00.0' class='0x03'/><pci busid='02:00.0' class='0x03'/>";
    String three = two + "<pci busid='03:00.0' class='0x03'/>";
    assertThat(automaticLevel("AuthenticAMD", two)).isEqualTo(PathLevel.SYS);
    assertThat(automaticLevel("AuthenticAMD", three)).isEqualTo(PathLevel.PXB);
    assertThat(automaticLevel("GenuineIntel", two)).isEqualTo(PathLevel.PXB);
  }

  private PathLevel automaticLevel(String vendor, String gpus) throws IOException {
    String xml = "<cpu numaid='0' vendor='%s'>%s</cpu>".formatted(vendor, gpus);
    return new DirectAccess(parse(folder, xml), settings()).p2pLevel();
  }

  @Tag("MCCL_NET_GDR_LEVEL")
  @ParameterizedTest
  @CsvSource({
    "LOC, ''",
    "PIX, NIC0",
    "'', NIC0 NIC1",
    "3, NIC0 NIC1 NIC2",
    "SYS, NIC0 NIC1 NIC2 NIC3"
  })
  void gdrReachesAsFarAsItsLevel(String level, String nics) throws IOException {
    Topology ladder = parse(folder, LADDER);
    DirectAccess access = new DirectAccess(ladder, settings("MCCL_NET_GDR_LEVEL=" + level));
    assertThat(reached(ladder, Kind.NIC, access::receivesByGdr)).isEqualTo(nics);
  }

  @Test
  void gdrNeedsBothDevicesToSupportIt() throws IOException {
    Topology sample = Topology.read(SAMPLE);
    DirectAccess access = new DirectAccess(sample, settings("MCCL_NET_GDR_LEVEL=SYS"));
    assertThat(reached(sample, Kind.NIC, access::receivesByGdr)).isEqualTo("NIC0 NIC1");
    Topology ladder = parse(folder, LADDER.replace("sm='70'", "gdr='0'"));
    assertThat(reached(ladder, Kind.NIC, new DirectAccess(ladder, settings())::receivesByGdr))
        .isEmpty();
  }

  /** GPU0 has an NVLink peer, GPU3 is recent, and GPU4 is too far from the NIC. */
  @Tag("MCCL_NET_GDR_READ")
  @ParameterizedTest
  @CsvSource({"0, ''", "'', GPU0 GPU3", "1, GPU0 GPU2 GPU3"})
  void sendingByGdrHasItsOwnSwitch(String read, String senders) throws IOException {
    Topology ladder = parse(folder, LADDER);
    DirectAccess access = new DirectAccess(ladder, settings("MCCL_NET_GDR_READ=" + read));
    Device nic = device(ladder, "NIC0");
    assertThat(
            Stream.of("GPU0", "GPU2", "GPU3", "GPU4")
                .filter(gpu -> access.sendsByGdr(device(ladder, gpu), nic))
                .collect(joining(" ")))
        .isEqualTo(senders);
    assertThat(access.receivesByGdr(device(ladder, "GPU2"), nic)).isTrue();
  }

  @Test
  void aRefusedPathGoesThroughTheCpu() throws IOException {
    Topology sample = Topology.read(SAMPLE);
    DirectAccess access =
        new DirectAccess(sample, settings("MCCL_P2P_LEVEL=LOC", "MCCL_NET_GDR_LEVEL=LOC"));
    Device gpu = device(sample, "GPU0");
    assertThat(access.path(gpu, device(sample, "GPU1"))).hasToString("PHB 24 GB/s");
    assertThat(access.path(gpu, device(sample, "NIC0"))).hasToString("PHB 12.5 GB/s");
  }

  @Test
  void aGpuTakesTheWidestNicThenTheNearestThenItsTurn() throws IOException {
    String sample = Files.readString(SAMPLE);
    assertThat(nics(sample)).isEqualTo("ens1 ens1 ens2 ens2");
    assertThat(nics(sample.replace("dev=\"0\" speed=\"100000\"", "dev=\"0\" speed=\"25000\"")))
        .isEqualTo("ens2 ens2 ens2 ens2");
    assertThat(
            nics(
                sample.replace(
                    "<net name=\"ens2\"", "<net name='twin' speed='100000'/>\n<net name='ens2'")))
        .isEqualTo("ens1 ens1 twin ens2");
  }

  private String nics(String xml) throws IOException {
    Topology topology = Topology.read(Files.writeString(folder.resolve("nics.xml"), xml));
    DirectAccess access = new DirectAccess(topology, settings());
    return topology.all(Kind.GPU).stream()
        .map(gpu -> access.nicOf(gpu).orElseThrow().netName())
        .collect(joining(" "));
  }
}
