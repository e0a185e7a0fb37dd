package io.jccl.internal.topology;

import io.jccl.internal.tuner.Planning;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A folder that looks like the root of a Linux machine, as far as detection looks. */
final class FakeLinux {
  static final String GPU = "0x030200";
  static final String NIC = "0x020000";
  static final String BRIDGE = "0x060400";

  final List<String> warnings = new ArrayList<>();
  final List<String> log = new ArrayList<>();
  private final Path root;

  FakeLinux(Path root) {
    this.root = root;
  }

  /**
   * Two Skylake nodes of 4 cores. Node 0 has a GPU and eth0 on one switch, and a GPU two switches
   * down. Node 1 has eth1 on a root port.
   */
  static FakeLinux server(Path root) throws IOException {
    FakeLinux linux = new FakeLinux(root);
    linux.write(
        "proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n\nmodel: 1");
    linux.write("sys/devices/system/node/node0/cpumap", "00000000,0000000f");
    linux.write("sys/devices/system/node/node1/cpumap", "00000000,000000f0");
    linux.write("sys/devices/system/node/node2/cpumap", "00000000,00000000");
    linux.pci(0, GPU, "0x10de", "00:01.0", "10:00.0", "11:00.0", "12:00.0");
    linux.pci(0, GPU, "0x10de", "00:01.0", "10:00.0", "11:02.0", "14:00.0", "15:00.0", "16:00.0");
    linux.pci(0, "0x030000", "0x1a03", "00:1c.0", "02:00.0");
    linux.net(
        "eth0", 100_000, linux.pci(0, NIC, "0x15b3", "00:01.0", "10:00.0", "11:01.0", "13:00.0"));
    linux.net("eth1", 100_000, linux.pci(1, NIC, "0x15b3", "80:01.0", "81:00.0"));
    return linux.bind("ff");
  }

  Path write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    return Files.writeString(root.resolve(file), text + "\n");
  }

  FakeLinux bind(String mask) throws IOException {
    write(
        "proc/thread-self/status",
        "Name:\tjava\nCpus_allowed:\t" + mask + "\nCpus_allowed_list:\t?");
    return this;
  }

  /** Makes the folders from a root port down to a device, and returns the last. */
  String pci(int node, String deviceClass, String vendor, String... busIds) throws IOException {
    String folder = "sys/devices/pci0000:00";
    for (String busId : busIds) {
      folder += "/0000:" + busId;
      write(folder + "/class", BRIDGE);
      write(folder + "/numa_node", String.valueOf(node));
      write(folder + "/max_link_speed", "16.0 GT/s PCIe");
      write(folder + "/max_link_width", "16");
    }
    write(folder + "/class", deviceClass);
    write(folder + "/vendor", vendor);
    link("sys/bus/pci/devices/0000:" + busIds[busIds.length - 1], folder);
    return folder;
  }

  void net(String name, int megabits, String device) throws IOException {
    write("sys/class/net/" + name + "/speed", String.valueOf(megabits));
    link("sys/class/net/" + name + "/device", device);
  }

  void link(String link, String target) throws IOException {
    Files.createDirectories(root.resolve(link).getParent());
    Files.createSymbolicLink(root.resolve(link), root.resolve(target));
  }

  /** Writes a topology file, and returns the assignment that puts it in force. */
  String file(String cpus) throws IOException {
    return "MCCL_TOPO_FILE=" + write("topology.xml", "<system version='1'>" + cpus + "</system>");
  }

  Topology topology(List<String> interfaces, String... assignments) {
    return new Machine(root).topology(Planning.settings(assignments), interfaces, warnings::add);
  }

  Location locate(List<String> interfaces, boolean dumps, String... assignments) {
    return Location.find(
        new Machine(root),
        Planning.settings(assignments),
        interfaces,
        dumps,
        log::add,
        warnings::add);
  }
}
