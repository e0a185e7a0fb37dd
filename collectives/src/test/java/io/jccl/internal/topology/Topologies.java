package io.jccl.internal.topology;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Short ways to a topology and its paths, for tests. */
final class Topologies {
  static final Path SAMPLE = Path.of("../conf/topology.xml");

  private Topologies() {}

  static Topology parse(Path folder, String cpus) throws IOException {
    return Topology.read(
        Files.writeString(folder.resolve("t.xml"), "<system version='1'>" + cpus + "</system>"));
  }

  static Device device(Topology topology, String name) {
    return topology.find(name).orElseThrow();
  }

  static String path(Topology topology, String from, String to) {
    return topology.path(device(topology, from), device(topology, to)).toString();
  }

  static List<String> allPaths(Topology topology) {
    List<Device> all = topology.endpoints();
    return all.stream()
        .flatMap(from -> all.stream().map(to -> from + " " + to + " " + topology.path(from, to)))
        .toList();
  }
}
