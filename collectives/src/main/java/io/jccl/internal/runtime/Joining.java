package io.jccl.internal.runtime;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.Roll;
import io.jccl.internal.engine.Health;
import io.jccl.internal.engine.History;
import io.jccl.internal.log.Log;
import io.jccl.internal.log.Version;
import io.jccl.internal.machine.Location;
import io.jccl.internal.settings.Placement;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.Launcher;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Brings one rank to the others, and passes on what it hears from them afterwards. */
final class Joining implements Bootstrap.Listener {
  private static final String PROCESS = UUID.randomUUID().toString();

  private final int rank;
  private final int size;
  private final Settings settings;
  private final Links links;
  private final History history;
  private final @Nullable Session parent;
  private final Bootstrap bootstrap = Bootstrap.load();
  private final Member self;
  private final OwnThreads threads;
  private final Log log;
  private final Diagnosis diagnosis;
  private final Health health;
  private volatile boolean joined;

  Joining(
      int rank,
      int size,
      Settings settings,
      Launcher launcher,
      Links links,
      History history,
      @Nullable Session parent) {
    this.history = history;
    this.parent = parent;
    this.size = size;
    this.rank = rank;
    this.settings = settings;
    this.links = links;
    String machine = Placement.machineName();
    Placement placement = Placement.of(settings, machine, launcher.executorId());

    this.log = new Log(settings, machine, rank);
    this.diagnosis = new Diagnosis(rank, size, launcher, history, log);
    this.health = diagnosis.health;
    log.announce(settings);
    links.startTransports(settings, log);
    Location location =
        Location.find(
            settings,
            bootstrap.interfaces(settings),
            rank == 0,
            text -> log.info(Subsystem.GRAPH, text),
            log::advise);
    this.self =
        new Member(
            placement.host(),
            placement.superpod(),
            machine,
            PROCESS,
            location.encode(),
            launcher.executorId(),
            parent == null ? rank : parent.firstRank());
    this.threads = new OwnThreads(location.cores(), log);
  }

  Diagnosis diagnosis() {
    return diagnosis;
  }

  Peers join(String id) {
    var application = new Bootstrap.Application(rank, size, self, terms());
    ControlPlane controlPlane = bootstrap.join(id, application, settings, this);
    joined = true;
    diagnosis.start(controlPlane);
    log.info(Subsystem.INIT, "joined %s ranks, on host %s".formatted(size, self.host()));
    try {
      return new Peers(
          rank,
          new Roster(controlPlane.members(), settings),
          controlPlane,
          settings,
          health,
          log,
          threads);
    } catch (IllegalArgumentException e) {
      // The hosts and superpods make no layout, which every rank finds for itself.
      controlPlane.close();
      throw new JcclException(String.valueOf(e.getMessage()), e);
    }
  }

  private Map<String, String> terms() {
    Map<String, String> terms = new HashMap<>();
    terms.put("the version of JCCL", Version.TEXT);
    for (Setting<?> setting : SettingsTable.all()) {
      if (setting.shared()) {
        Object value = settings.get(setting);
        if (value instanceof Optional<?> optional) {
          value = optional.isPresent() ? optional.get() : "unset";
        }
        terms.put(setting.name(), value.toString());
      }
    }
    return terms;
  }

  @Override
  public void onMessage(int peer, int lane, byte[] bytes) {
    if (lane != Links.INQUIRY_LANE) {
      links.deliver(peer, lane, bytes);
      return;
    }
    Fault disagreement = history.disagreement(rank, peer, bytes);
    if (disagreement != null) {
      health.fail(disagreement, null);
    }
  }

  @Override
  public void onFailure(Fault fault) {
    health.fail(fault, null);
  }

  @Override
  public void onRoll(Roll roll) {
    diagnosis.rolls.hear(roll);
  }

  @Override
  public void onGone(int peer) {
    diagnosis.rolls.markGone(peer);
  }

  @Override
  public void onStall(String report) {
    diagnosis.reportStall(report);
  }

  @Override
  public void onEvent(String text) {
    log.info(Subsystem.BOOTSTRAP, text);
  }

  /** Later waits are those of the links' openers, which closing interrupts. */
  @Override
  public void checkAlive() {
    if (joined) {
      health.throwIfFailed();
      return;
    }
    health.throwIfFailedOrCancelled();
    if (parent != null) {
      parent.throwIfEnded();
    }
  }
}
