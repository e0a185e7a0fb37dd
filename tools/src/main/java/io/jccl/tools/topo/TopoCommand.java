package io.jccl.tools.topo;

import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Device;
import io.jccl.internal.topology.DevicePath;
import io.jccl.internal.topology.Machine;
import io.jccl.internal.topology.Topology;
import io.jccl.spi.Launcher;
import io.jccl.tools.common.Subcommand;
import java.io.IOException;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code jccl topo}: shows a topology as tables, as one path, or as a picture. */
@Command(
    name = "topo",
    description =
        "Shows the paths between the GPUs, NICs and NUMA nodes of this machine or a file.",
    footer =
        "%nMCCL_P2P_LEVEL, MCCL_NET_GDR_LEVEL and MCCL_NET_GDR_READ act on the decisions shown."
            + " Without FILE, MCCL_TOPO_FILE and MCCL_TOPO_DUMP_FILE act too.",
    sortOptions = false)
public final class TopoCommand extends Subcommand implements Callable<Integer> {
  @Parameters(
      arity = "0..1",
      paramLabel = "FILE",
      description = "A topology file, read alone: nothing is detected.")
  private @Nullable Path file;

  @Option(
      names = "--path",
      arity = "2",
      paramLabel = "DEVICE",
      description =
          "Prints the type of one path. A device is GPU0, NIC1, CPU0, a NIC's name or a bus id.")
  private List<String> ends = new ArrayList<>();

  @Option(names = "--bandwidth", description = "Prints paths' GB/s in place of their types.")
  private boolean bandwidth;

  @Option(names = "--svg", paramLabel = "OUT", description = "Draws the topology to this file.")
  private @Nullable Path svg;

  @Override
  public Integer call() throws IOException {
    Settings settings = Settings.resolve(Map.of(), Launcher.NONE);
    settings.warnings().forEach(this::warn);
    Topology topology = file == null ? detect(settings) : read(file);
    Function<DevicePath, String> cell =
        bandwidth ? DevicePath::bandwidthText : path -> path.type().name();

    for (int i = 0; i < ends.size(); i += 2) {
      out().println(cell.apply(topology.path(device(topology, i), device(topology, i + 1))));
    }
    if (svg != null) {
      draw(topology, svg);
    } else if (ends.isEmpty()) {
      out().print(new TopologyTables(topology, settings).text(cell));
    }
    out().flush();
    return ExitCode.OK;
  }

  private Topology detect(Settings settings) throws SocketException {
    Machine machine = Machine.local();
    List<String> up = new ArrayList<>();
    for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      if (each.isUp() && !each.isLoopback()) {
        up.add(each.getName());
      }
    }
    Collections.sort(up);
    // A host of containers has hundreds of virtual interfaces, which say nothing of its hardware.
    List<String> real = up.stream().filter(machine::isHardware).toList();
    Topology topology =
        machine.topology(
            settings, real.isEmpty() ? up : real, GpuBackend.current().cards(), this::warn);
    machine.dump(topology, settings, this::warn);
    return topology;
  }

  private static Topology read(Path file) {
    try {
      return Topology.read(file);
    } catch (IOException e) {
      throw new BadSettingException("Cannot read the topology file " + file + ": " + e);
    }
  }

  private Device device(Topology topology, int end) {
    String name = ends.get(end);
    return topology
        .find(name)
        .orElseThrow(
            () ->
                usage(
                    "There is no device %s. The devices are %s.",
                    Settings.quote(name), topology.endpoints()));
  }

  private void draw(Topology topology, Path target) throws IOException {
    if (file != null && Files.exists(target) && Files.isSameFile(file, target)) {
      throw usage("--svg would overwrite the topology file %s", file);
    }
    String source = file == null ? "This machine" : String.valueOf(file.getFileName());
    try {
      Files.writeString(
          target, TopologySvg.of(topology, topology.name().isEmpty() ? source : topology.name()));
    } catch (IOException e) {
      throw new IOException("Cannot write the picture to " + target + ": " + e, e);
    }
  }
}
