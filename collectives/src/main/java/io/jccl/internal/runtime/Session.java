package io.jccl.internal.runtime;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Patience;
import io.jccl.internal.engine.Engine;
import io.jccl.internal.engine.Health;
import io.jccl.internal.engine.History;
import io.jccl.internal.engine.Meter;
import io.jccl.internal.engine.Observer;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.log.Log;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.OwnedMemory;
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
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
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
  private final OwnedMemory.Scope bufferScope = new OwnedMemory.Scope();
  private final Engine engine;
  private final RankGpu gpu;
  private final Dispatcher dispatcher;
  private final @Nullable Session parent;
  private final Set<Session> children = ConcurrentHashMap.newKeySet();
  private volatile Cleaner.@Nullable Cleanable cleanable;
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
    dispatcher = new Dispatcher(peers, engine, gpu, workspace);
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
      links.start(peers, joining.diagnosis());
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

  public OwnedMemory.Scope bufferScope() {
    return bufferScope;
  }

  public Health health() {
    return peers.health();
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

  /**
   * Closes the session if its user drops it unclosed, which would leave its peers waiting.
   *
   * @param parentHandle stays reachable meanwhile, since closing a parent closes its children
   */
  public void closeOnceUnreachable(Object handle, @Nullable Object parentHandle) {
    Runnable closeWhenIdle =
        () -> {
          try {
            dispatcher.awaitCalls();
            log().advise("a communicator was dropped without being closed, so it is closed now");
            // A failure is in the log, and no caller is left to throw it to.
            close(new ArrayList<>());
          } finally {
            Reference.reachabilityFence(parentHandle);
          }
        };
    cleanable =
        OwnedMemory.CLEANER.register(
            handle,
            () -> {
              if (!closing) {
                peers.threads().newThread("closing-" + peers.rank(), closeWhenIdle).start();
              }
            });
  }

  /** Frees everything, and only then throws a failure that cost a call and that no call has. */
  public void close() {
    List<JcclException> unseen = new ArrayList<>();
    close(unseen);
    if (!unseen.isEmpty()) {
      unseen.stream().skip(1).forEach(unseen.get(0)::addSuppressed);
      throw unseen.get(0);
    }
  }

  private void close(List<JcclException> unseen) {
    closing = true;
    Optional.ofNullable(cleanable).ifPresent(Cleaner.Cleanable::clean);
    children.forEach(child -> child.close(unseen));
    if (dispatcher.close()) {
      gpu.stop();
      diagnosis.confirmLastCall();
      diagnosis.rolls.close();
      closed = true;
      peers.health().unseenFailure().ifPresent(unseen::add);
      // A failure that another thread has yet to spread must not be overtaken by the goodbye.
      peers.health().failure().ifPresent(peers.controlPlane()::spread);
      links.close();
      peers.controlPlane().close();
      workspace.close();
      gpu.close();
      if (peers.health().failure().isPresent()) {
        bufferScope.endInFailure();
      }
    }
    if (parent != null) {
      parent.children.remove(this);
    }
  }
}
