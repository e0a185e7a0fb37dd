package io.jccl.internal.topology;

import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.internal.gpu.driver.GpuInfo;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The machine that this process runs on: what Linux tells of it, and its topology file. */
public final class Machine {
  /** Where NVIDIA's driver puts a virtual machine's topology. */
  private static final String DEFAULT_FILE = "var/run/nvidia-topologyd/virtualTopology.xml";

  private static final class Holder {
    static final Machine LOCAL = new Machine(Path.of("/"));
  }

  private final Path root;
  private final Path defaultFile;
  private final Sysfs sysfs;

  public Machine(Path root) {
    this.root = root;
    this.defaultFile = root.resolve(DEFAULT_FILE);
    this.sysfs = new Sysfs(root);
  }

  /** Returns this machine, whose hardware is detected on the first call only. */
  public static Machine local() {
    return Holder.LOCAL;
  }

  /** Reads the RDMA ports anew on each call, since ports go up and down. */
  public Adapters adapters() {
    return new Adapters(root);
  }

  /**
   * Detects the machine's GPUs, its usable RDMA ports and these network interfaces, and merges them
   * into what {@code MCCL_TOPO_FILE} or the default file says.
   *
   * @throws BadSettingException if the file can be read, but is no topology
   */
  public Topology topology(Settings settings, List<String> interfaceNames, Consumer<String> warn) {
    // Starting the driver takes a while, so a rank without a GPU goes by what Linux tells.
    boolean hasGpu = settings.get(SettingsTable.GPU).isPresent();
    return topology(
        settings, interfaceNames, hasGpu ? GpuBackend.current().cards() : List.of(), warn);
  }

  /** Also merges in what the driver says of these GPUs, which are in the order of their numbers. */
  public Topology topology(
      Settings settings, List<String> interfaceNames, List<GpuInfo> cards, Consumer<String> warn) {
    XmlElement system = new XmlElement(XmlTag.SYSTEM);
    try {
      Optional<Path> file = file(settings);
      if (file.isPresent()) {
        system = TopologyReader.read(file.get());
      }
    } catch (IOException | InvalidPathException e) {
      warn.accept(cannot("read", SettingsTable.TOPO_FILE, settings, e) + "; detecting without it");
    }
    TopologyMerger.merge(system, sysfs, interfaceNames, adapters().usable(settings), cards);
    return new Topology(system);
  }

  /** Writes {@code MCCL_TOPO_DUMP_FILE}, if it is set. A failure is only a warning. */
  public void dump(Topology topology, Settings settings, Consumer<String> warn) {
    try {
      Optional<Path> dump = settings.get(SettingsTable.TOPO_DUMP_FILE).map(Path::of);
      if (dump.isEmpty()) {
        return;
      }
      Optional<Path> source = file(settings).filter(Files::exists);
      if (source.isPresent()
          && Files.exists(dump.get())
          && Files.isSameFile(source.get(), dump.get())) {
        warn.accept(
            "%s is the topology file %s itself; it is not written, as a dump lacks unused devices"
                .formatted(SettingsTable.TOPO_DUMP_FILE, source.get()));
      } else {
        Files.writeString(dump.get(), topology.toXml());
      }
    } catch (IOException | InvalidPathException e) {
      warn.accept(cannot("write", SettingsTable.TOPO_DUMP_FILE, settings, e));
    }
  }

  private static String cannot(String verb, Setting<?> setting, Settings settings, Exception why) {
    return "Cannot %s %s %s (from %s): %s"
        .formatted(
            verb, setting, Settings.quote(settings.text(setting)), settings.origin(setting), why);
  }

  /** The topology file in force. */
  private Optional<Path> file(Settings settings) {
    return settings
        .get(SettingsTable.TOPO_FILE)
        .map(Path::of)
        .or(() -> Optional.of(defaultFile).filter(Files::isReadable));
  }

  /** Whether an interface has a PCI device behind it. */
  public boolean isHardware(String interfaceName) {
    return !sysfs.net(interfaceName).slot().chain().isEmpty();
  }

  BitSet threadMask() {
    return sysfs.threadMask();
  }
}
