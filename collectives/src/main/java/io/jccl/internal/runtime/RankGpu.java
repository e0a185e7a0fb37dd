package io.jccl.internal.runtime;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.bootstrap.Patience;
import io.jccl.internal.bootstrap.RankList;
import io.jccl.internal.device.Accelerator;
import io.jccl.internal.device.Backend;
import io.jccl.internal.device.Card;
import io.jccl.internal.device.DeviceException;
import io.jccl.internal.engine.Call;
import io.jccl.internal.engine.DeviceReports;
import io.jccl.internal.engine.Engine;
import io.jccl.internal.engine.History;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.gpu.Fleet;
import io.jccl.internal.gpu.GpuEngine;
import io.jccl.internal.gpu.Rank;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.OwnedMemory;
import io.jccl.internal.memory.Region;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.Figures;
import io.jccl.internal.tuner.LinkFigures;
import io.jccl.internal.tuner.NominalFigures;
import io.jccl.spi.Link;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The GPU that a rank was given, if any. It is left alone until this rank or a peer needs it. */
public final class RankGpu {
  /** Stated, not measured: a flag's round trip between kernels, and NVLink's bandwidth. */
  private static final LinkFigures BETWEEN_GPUS = new LinkFigures(3_000, 100, 1 / 200.0);

  private final Peers peers;
  private final Rank rank;
  private final Workspace workspace;
  private final Optional<Integer> index;
  private final boolean checksPointers;
  private Figures hostFigures = Figures.DEFAULT;
  private Optional<CollNetOffer> collNet = Optional.empty();
  private @Nullable Plans plans;
  private volatile @Nullable GpuEngine engine;
  private boolean closed;

  RankGpu(
      Peers peers, Links links, History history, Engine.StallListener stalls, Workspace workspace) {
    this.peers = peers;
    this.workspace = workspace;
    index = peers.settings().get(SettingsTable.GPU);
    checksPointers = peers.settings().get(SettingsTable.CHECK_POINTERS);
    rank =
        new Rank(
            peers.rank(),
            peers.roster().layout(),
            peers.settings(),
            Patience.of(peers.settings(), SettingsTable.EXEC_TIMEOUT),
            peers.health(),
            history,
            new DeviceReports(peers.rank(), history, links),
            stalls,
            links,
            peers.log(),
            work -> peers.threads().newThread("gpu-" + peers.rank(), work));
    index.ifPresent(this::announce);
  }

  private void announce(int number) {
    Optional<Card> card = peers.roster().gpuOf(peers.rank());
    BitSet sharers = new BitSet();
    for (int other = 0; card.isPresent() && other < peers.roster().size(); other++) {
      sharers.set(other, other != peers.rank() && peers.roster().gpuOf(other).equals(card));
    }
    String state =
        card.isEmpty()
            ? "which is not there"
            : sharers.isEmpty() ? "alone" : "and shares it with " + RankList.of(sharers);
    peers
        .log()
        .info(
            Subsystem.INIT,
            "takes GPU %s (from %s), %s"
                .formatted(number, peers.settings().origin(SettingsTable.GPU), state));
  }

  /** Whether every rank has a GPU, so that all answer alike. */
  public boolean isOnAllRanks() {
    return peers.roster().ranksWithoutGpu().isEmpty();
  }

  public Accelerator accelerator() {
    return engine().gpu();
  }

  GpuEngine engine() {
    GpuEngine started = engine;
    return started != null ? started : start();
  }

  private synchronized GpuEngine start() {
    GpuEngine started = engine;
    if (started != null) {
      return started;
    }
    if (closed) {
      throw new IllegalStateException("the communicator is closed");
    }
    Optional<Accelerator> gpu = index.map(number -> Backend.current().gpu(number));
    if (gpu.isEmpty() || !isOnAllRanks()) {
      throw new DeviceException(
          "no GPU was given to %s: set JCCL_GPU on every rank, or in Spark spark.task.resource.gpu.amount"
              .formatted(RankList.of(peers.roster().ranksWithoutGpu())));
    }
    List<Fleet.Seat> seats = new ArrayList<>();
    for (int other = 0; other < peers.roster().size(); other++) {
      String process = peers.controlPlane().members().get(other).process();
      seats.add(new Fleet.Seat(peers.roster().gpuOf(other).orElseThrow(), process));
    }
    try {
      started = new GpuEngine(rank, new Fleet(seats, peers.settings()), gpu.get());
    } catch (DeviceException e) {
      throw failEverywhere(e);
    }
    engine = started;
    return started;
  }

  private RuntimeException failEverywhere(DeviceException cause) {
    return peers.health().failed(faultOf(cause), cause);
  }

  private Fault faultOf(DeviceException cause) {
    String text = "rank %s failed: %s".formatted(peers.rank(), cause.getMessage());
    return Fault.of(Reason.ABORTED, peers.rank(), text);
  }

  public Allocation allocate(long bytes) {
    try {
      return engine().allocate(bytes);
    } catch (DeviceException e) {
      if (OwnedMemory.freeUnreachable(memory -> memory.gpu() != null)) {
        return allocate(bytes);
      }
      throw failEverywhere(e);
    }
  }

  void connect(InternalPairing pairing, Link link) throws IOException {
    try {
      engine().connect(pairing, link);
    } catch (DeviceException e) {
      // This is a link's thread, so the caller has yet to hear of it.
      peers.health().fail(faultOf(e), e);
      throw e;
    }
  }

  DeviceReports reports() {
    return rank.reports();
  }

  void learn(Figures measured, Optional<CollNetOffer> offer) {
    hostFigures = measured;
    collNet = offer;
  }

  /** The tuner is the host's, with a GPU's figures inside a server. */
  private Plans plans() {
    if (plans == null) {
      Figures nominal = NominalFigures.of(hostFigures, peers.settings());
      plans = new Plans(peers, forGpus(hostFigures), forGpus(nominal), collNet, workspace);
    }
    return plans;
  }

  private static Figures forGpus(Figures host) {
    return new Figures(
        BETWEEN_GPUS, host.betweenServers(), host.betweenSuperpods(), BETWEEN_GPUS.nanosPerByte());
  }

  Plans.Entry entryFor(Call call) {
    check(call.input(), "the input of ", call.operator());
    check(call.output(), "the output of ", call.operator());
    Plans.Entry entry = plans().entryFor(call);
    entry.plan().prepareForDevice(entry.choice().usesCollNet());
    return entry;
  }

  /** Refuses memory that this rank's kernel could not use. */
  void check(Region region, String role, Object call) {
    long bytes = region.span().bytes();
    if (bytes == 0) {
      return;
    }
    Accelerator own = accelerator();
    Accelerator owner = region.gpu();
    Optional<String> why = Optional.empty();
    if (owner == null) {
      why = Optional.of("is host memory, unlike the call's other buffer");
    } else if (region.allocation() != null && !owner.equals(own)) {
      why = Optional.of("is on " + owner);
    } else if (region.allocation() == null && checksPointers) {
      why = own.whyForeign(region.span().address(), bytes);
    }
    if (why.isPresent()) {
      String where = region.span().isNative() ? " at 0x%x".formatted(region.span().address()) : "";
      throw peers
          .log()
          .refusal(
              new IllegalArgumentException(
                  "%s%s%s %s; rank %s needs memory on %s"
                      .formatted(role, call, where, why.get(), peers.rank(), own)));
    }
  }

  /** To follow the host's part of {@link Session#describe}. */
  String describe() {
    GpuEngine started = engine;
    if (started == null) {
      return "";
    }
    List<String> paths = started.pathsInUse();
    return ", and on %s (%s)%s"
        .formatted(
            started.gpu(),
            started.gpu().card().name(),
            paths.isEmpty() ? "" : " by " + String.join(" and ", paths));
  }

  boolean isBusy() {
    GpuEngine started = engine;
    return started != null && started.isBusy();
  }

  /** Before the links close. */
  void stop() {
    synchronized (this) {
      closed = true;
    }
    GpuEngine started = engine;
    if (started != null) {
      Threads.joinUninterruptibly(started.stop());
    }
  }

  void close() {
    GpuEngine started = engine;
    if (started != null) {
      started.close();
    }
  }
}
