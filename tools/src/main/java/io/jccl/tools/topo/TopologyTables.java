package io.jccl.tools.topo;

import static java.util.stream.Collectors.joining;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.CpuMasks;
import io.jccl.internal.topology.Device;
import io.jccl.internal.topology.Device.Kind;
import io.jccl.internal.topology.DevicePath;
import io.jccl.internal.topology.DirectAccess;
import io.jccl.internal.topology.Topology;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * Prints a topology as text: the matrix of paths, the devices, and the NIC and peers that each GPU
 * would use.
 */
final class TopologyTables {
  private static final String LEGEND =
      """
      LOC itself   NVL by NVLink   PIX through one PCI switch   PXB through several
      PHB through a CPU   SYS between NUMA nodes   C2C by a chip-to-chip link
      """;

  private final Topology topology;
  private final DirectAccess access;

  TopologyTables(Topology topology, Settings settings) {
    this.topology = topology;
    this.access = new DirectAccess(topology, settings);
  }

  String text(Function<DevicePath, String> cell) {
    if (topology.endpoints().isEmpty()) {
      return "The topology has no NUMA node, GPU or NIC.\n";
    }
    List<String> parts = new ArrayList<>(List.of(matrix(cell), LEGEND, devices()));
    if (!topology.all(Kind.GPU).isEmpty()) {
      parts.add(decisions());
    }
    return String.join("\n", parts);
  }

  private String matrix(Function<DevicePath, String> cell) {
    List<Device> all = topology.endpoints();
    List<List<String>> rows = new ArrayList<>(List.of(row("", all.stream().map(Device::name))));
    for (Device from : all) {
      rows.add(row(from.name(), all.stream().map(to -> topology.path(from, to)).map(cell)));
    }
    return aligned(rows);
  }

  private static List<String> row(String head, Stream<String> cells) {
    return Stream.concat(Stream.of(head), cells).toList();
  }

  private String devices() {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("Device", "Bus id", "Name", "NUMA node", "GB/s to it", "Its cores"));
    for (Device device : topology.endpoints()) {
      Device cpu = device.cpu();
      rows.add(
          row(
              device.name(),
              Stream.of(
                      device.busId(),
                      device.netName(),
                      cpu.name(),
                      topology.path(device, cpu).bandwidthText(),
                      CpuMasks.formatList(cpu.cores()))
                  .map(TopologyTables::orDash)));
    }
    return aligned(rows);
  }

  private String decisions() {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("GPU", "Its NIC", "Path", "GPU Direct RDMA", "P2P with"));
    List<Device> gpus = topology.all(Kind.GPU);
    for (Device gpu : gpus) {
      Optional<Device> nic = access.nicOf(gpu);
      rows.add(
          List.of(
              gpu.name(),
              nic.map(Device::name).orElse("-"),
              nic.map(one -> access.path(gpu, one).toString()).orElse("-"),
              nic.map(one -> gdr(gpu, one)).orElse("-"),
              orDash(
                  gpus.stream()
                      .filter(other -> access.usesP2p(gpu, other))
                      .map(Device::name)
                      .collect(joining(" ")))));
    }
    return "P2P level %s, GPU Direct RDMA level %s:\n%s"
        .formatted(access.p2pLevel(), access.gdrLevel(), aligned(rows));
  }

  private String gdr(Device gpu, Device nic) {
    if (!access.receivesByGdr(gpu, nic)) {
      return "no";
    }
    return access.sendsByGdr(gpu, nic) ? "receive, send" : "receive";
  }

  private static String orDash(String text) {
    return text.isEmpty() ? "-" : text;
  }

  private static String aligned(List<List<String>> rows) {
    int[] widths =
        IntStream.range(0, rows.get(0).size())
            .map(column -> rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0))
            .toArray();
    StringBuilder text = new StringBuilder();
    for (List<String> row : rows) {
      text.append(
              IntStream.range(0, widths.length)
                  .mapToObj(column -> StringUtils.rightPad(row.get(column), widths[column]))
                  .collect(joining("  "))
                  .stripTrailing())
          .append('\n');
    }
    return text.toString();
  }
}
