package io.jccl.internal.runtime;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Patience;
import io.jccl.internal.engine.Engine;
import io.jccl.internal.engine.History;
import io.jccl.internal.engine.Meter;
import io.jccl.internal.engine.Observer;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.log.Log;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.Figures;
import io.jccl.internal.tuner.NominalFigures;
import io.jccl.internal.tuner.Tuner;
import io.jccl.presets.HostKernels;
import io.jccl.presets.Posix;
import io.jccl.spi.Launcher;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One rank's life in a communicator, from joining to closing. */
public final class Session {
  private final Peers peers;
  private final Links links;
  private final Diagnosis diagnosis;
  private final Workspace workspace;
  private final SharedBuffers sharedBuffers;
  private final Engine engine;
  private final RankGpu gpu;
  private final Dispatcher dispatcher;
  private final @Nullable Session parent;
  private final Set<Session> children = ConcurrentHashMap.newKeySet();
  private volatile boolean closing;
  private volatile boolean closed;

  private Session(
      Peers peers, Links links, Diagnosis diagnosis, History history, @Nullable Session parent) {
    this.peers = peers;
    this.links = links;
    this.diagnosis = diagnosis;
    this.parent = parent;
    sharedBuffers = new SharedBuffers(peers);
    int ranks = peers.roster().size();
    boolean inMemory =
        peers.roster().layout().serverCount() == 1
            && !peers.settings().get(SettingsTable.SHM_DISABLE);
    workspace = new Workspace(ranks, inMemory, links, peers.log());
    engine = new Engine(peers.rank(), ranks, links, peers.health(), history, peers.log());
    gpu = new RankGpu(peers, links, history, diagnosis, workspace);
    links.serveGpu(gpu);
    dispatcher = new Dispatcher(peers, engine, gpu, new Plans(peers, workspace));
  }

  /** A session made by splitting has a {@code parent}, and ends with it at the latest. */
  public static Session join(
      String id,
      int rank,
      int size,
      Settings settings,
      Launcher launcher,
      @Nullable Session parent) {
    HostKernels.requireLoaded();
    Posix.requireLoaded();
    Links links = new Links(size, settings);
    History history = new History();

    Peers peers = null;
    Session session = null;
    try {
      Joining joining = new Joining(rank, size, settings, launcher, links, history, parent);
      peers = joining.join(id);
      links.start(peers);
      session = new Session(peers, links, joining.diagnosis(), history, parent);
      session.start(history, launcher);
      return session;
    } catch (RuntimeException | Error e) {
      if (session != null) {
        session.abort(e);
        session.close();
      } else {
        links.close();
        if (peers != null) {
          peers.health().abort(e);
          peers.controlPlane().close();
        }
      }
      throw e;
    }
  }

  private void start(History history, Launcher launcher) {
    if (parent != null) {
      parent.children.add(this);
      // A parent that ends from now on sees this child.
      parent.throwIfEnded();
    }
    limitWaitsBy(SettingsTable.CONNECT_TIMEOUT);
    boolean alone = peers.roster().size() == 1;
    Figures figures =
        alone || !Tuner.usesMeasurements(peers.settings())
            ? Figures.DEFAULT
            : new Calibration(peers, engine, dispatcher).run();
    Optional<CollNetOffer> collNet =
        alone
            ? Optional.empty()
            : new CollNetSetUp(peers, links, dispatcher, workspace.pieceBytes()).run();
    Figures nominal = NominalFigures.of(figures, peers.settings());
    dispatcher.replacePlans(new Plans(peers, figures, nominal, collNet, workspace));
    gpu.learn(figures, collNet);
    history.restartNumbering();
    limitWaitsBy(SettingsTable.EXEC_TIMEOUT);
    if (launcher instanceof Observer observer) {
      Meter meter = new Meter(observer, peers.controlPlane().members());
      engine.setMeter(meter);
      gpu.reports().setMeter(meter);
    }
  }

  int firstRank() {
    return peers.controlPlane().members().get(peers.rank()).firstRank();
  }

  void throwIfEnded() {
    peers.health().throwIfFailed();
    if (closing) {
      throw new JcclException("rank " + peers.rank() + " closed its communicator during a split");
    }
  }

  private void limitWaitsBy(Setting<Duration> setting) {
    engine.limitWaits(Patience.of(peers.settings(), setting), diagnosis);
  }

  public Dispatcher dispatcher() {
    return dispatcher;
  }

  public RankGpu gpu() {
    return gpu;
  }

  public Allocation allocate(long bytes) {
    return sharedBuffers.allocate(bytes);
  }

  public ControlPlane controlPlane() {
    return peers.controlPlane();
  }

  public Log log() {
    return peers.log();
  }

  public Layout layout() {
    return peers.roster().layout();
  }

  public String id() {
    return peers.controlPlane().communicatorId();
  }

  public String describe() {
    List<String> transports = links.transportsInUse();
    return "rank %s of %s %s with %s kernels%s"
        .formatted(
            peers.rank(),
            peers.roster().size(),
            transports.isEmpty()
                ? "with no link open,"
                : "over " + String.join(" and ", transports),
            workspace.instructionSet(),
            gpu.describe());
  }

  /** Does nothing once the session is closed. */
  public void abort(Throwable cause) {
    if (!closed) {
      peers.health().abort(cause);
    }
    children.forEach(child -> child.abort(cause));
  }

  /** Frees everything, and only then throws a mismatch that no call has. */
  public void close() {
    List<JcclException> unseen = new ArrayList<>();
    close(unseen);
    if (!unseen.isEmpty()) {
      throw unseen.get(0);
    }
  }

  private void close(List<JcclException> unseen) {
    closing = true;
    children.forEach(child -> child.close(unseen));
    if (dispatcher.close()) {
      gpu.stop();
      diagnosis.confirmLastCall();
      diagnosis.rolls.close();
      closed = true;
      peers.health().unseenMismatch().ifPresent(unseen::add);
      // A failure that another thread has yet to spread must not be overtaken by the goodbye.
      peers.health().failure().ifPresent(peers.controlPlane()::spread);
      links.close();
      peers.controlPlane().close();
      workspace.close();
      gpu.close();
    }
    if (parent != null) {
      parent.children.remove(this);
    }
  }
}
