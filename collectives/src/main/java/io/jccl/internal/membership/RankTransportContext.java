package io.jccl.internal.membership;

import io.jccl.internal.log.Descriptors;
import io.jccl.internal.log.Log;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.topology.Adapters;
import io.jccl.internal.topology.Device;
import io.jccl.internal.topology.DirectAccess;
import io.jccl.internal.topology.Machine;
import io.jccl.internal.topology.Port;
import io.jccl.internal.topology.Topology;
import io.jccl.spi.GpuMemory;
import io.jccl.spi.HostMemory;
import io.jccl.spi.Launcher;
import io.jccl.spi.TransportContext;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.EnumUtils;
import org.jspecify.annotations.Nullable;

/** Gives transports a rank's settings, log and machine, through the public interface. */
public record RankTransportContext(Settings settings, Log log, Machine machine)
    implements TransportContext {

  /** Makes a context for trying a transport outside any communicator. It opens no log file. */
  public RankTransportContext(Settings settings) {
    this(settings, new Log(Settings.of(Map.of(), Launcher.NONE), "", 0), Machine.local());
  }

  private static Setting<?> named(String name) {
    return Optional.ofNullable(Settings.find(name))
        .orElseThrow(() -> new IllegalArgumentException("no setting is " + Settings.quote(name)));
  }

  @Override
  public String setting(String name) {
    return settings.text(named(name));
  }

  @Override
  public <T> Optional<T> setting(String name, Class<T> type) {
    Object value = settings.get(named(name));
    return (value instanceof Optional<?> optional ? optional : Optional.of(value))
        .map(parsed -> type.cast(inPublicType(name, parsed)));
  }

  /** Keeps the classes into which JCCL parses its other settings out of the API. */
  private Object inPublicType(String name, Object value) {
    if (value instanceof Boolean || value instanceof Number || value instanceof Duration) {
      return value;
    }
    return value instanceof String || value instanceof Enum ? value.toString() : setting(name);
  }

  @Override
  public String describe(String name) {
    return settings.describe(named(name));
  }

  @Override
  public List<String> givenSettings() {
    return settings.givenNames();
  }

  @Override
  public void info(String message) {
    log.info(Subsystem.NET, message);
  }

  @Override
  public void warn(String message) {
    log.advise(Descriptors.ranOut(message) ? Descriptors.withRemedy(message) : message);
  }

  @Override
  public boolean logs(String topic) {
    Subsystem subsystem = EnumUtils.getEnum(Subsystem.class, topic);
    return subsystem != null ? log.shows(subsystem) : log.shows(DebugLevel.valueOf(topic));
  }

  @Override
  public void log(String topic, String message) {
    if (EnumUtils.isValidEnum(Subsystem.class, topic)) {
      log.info(Subsystem.valueOf(topic), message);
    } else {
      log.print(DebugLevel.valueOf(topic), message);
    }
  }

  @Override
  public HostMemory allocate(long bytes) {
    return Allocation.of(bytes);
  }

  @Override
  public @Nullable HostMemory memoryAround(long address, long bytes) {
    return Allocation.containing(address, bytes);
  }

  @Override
  public List<Path> rdmaPorts() throws IOException {
    Adapters adapters = machine.adapters();
    List<Port> ports = adapters.usable(settings);
    if (ports.isEmpty()) {
      throw new IOException(adapters.whyNone(settings));
    }
    return ports.stream().map(Port::folder).toList();
  }

  @Override
  public boolean allowsGpuDirect(GpuMemory memory, Path rdmaPort, boolean sends) {
    Topology topology = machine.topology(settings, List.of(), log::advise);
    DirectAccess access = new DirectAccess(topology, settings);
    Optional<Device> gpu = topology.find(memory.busId());
    Optional<Device> nic = topology.find(Port.read(rdmaPort).netName());
    // A port that has gone down is no longer in the topology.
    if (gpu.isEmpty() || nic.isEmpty()) {
      return false;
    }
    return sends
        ? access.sendsByGdr(gpu.get(), nic.get())
        : access.receivesByGdr(gpu.get(), nic.get());
  }
}
