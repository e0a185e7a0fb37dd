package io.jccl.internal.gpu;

import io.jccl.internal.collnet.CollNetOffer;
import io.jccl.internal.engine.CallTimer;
import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.HostEngine;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.RankList;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.internal.gpu.driver.GpuInfo;
import io.jccl.internal.log.Log;
import io.jccl.internal.membership.LinkTable;
import io.jccl.internal.membership.Membership;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.OwnedMemory;
import io.jccl.internal.memory.Region;
import io.jccl.internal.planning.PlanCache;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.CostParameters;
import io.jccl.internal.tuner.LinkCost;
import io.jccl.internal.tuner.NominalCosts;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * All that a communicator does with its rank's GPU, if it has one. The session reaches this package
 * only through this class and its engine. The {@link GpuEngine} starts only when this rank or a
 * peer first needs it, so a job on host memory takes nothing from the GPU.
 */
public final class GpuSession {
  /**
   * These costs are assumed, not measured: a flag's round trip between kernels, and NVLink's
   * bandwidth.
   */
  private static final LinkCost BETWEEN_GPUS = new LinkCost(3_000, 100, 1 / 200.0);

  private final Membership membership;
  private final Log log;
  private final HostServices host;
  private final Workspace workspace;
  private final Optional<Integer> index;
  private final boolean checksPointers;
  private CostParameters hostCosts = CostParameters.DEFAULT;
  private Optional<CollNetOffer> collNet = Optional.empty();
  private @Nullable PlanCache plans;
  private volatile @Nullable GpuEngine engine;
  private boolean closed;

  public GpuSession(
      Membership membership,
      LinkTable links,
      CallHistory history,
      HostEngine.StallListener stalls,
      Workspace workspace) {
    this.membership = membership;
    this.log = membership.log();
    this.workspace = workspace;
    index = membership.settings().get(SettingsTable.GPU);
    checksPointers = membership.settings().get(SettingsTable.CHECK_POINTERS);
    host =
        new HostServices(
            membership.controlPlane().communicatorId(),
            membership.rank(),
            membership.roster().layout(),
            membership.settings(),
            Timeouts.of(membership.settings(), SettingsTable.EXEC_TIMEOUT),
            membership.health(),
            history,
            new GpuCallReporter(membership.rank(), history, links),
            stalls,
            links,
            log,
            work -> membership.threads().newThread("gpu-" + membership.rank(), work));
    index.ifPresent(this::announce);
  }

  private void announce(int number) {
    Optional<GpuInfo> card = membership.roster().gpuOf(membership.rank());
    BitSet sharers = new BitSet();
    for (int other = 0; card.isPresent() && other < membership.roster().size(); other++) {
      sharers.set(
          other, other != membership.rank() && membership.roster().gpuOf(other).equals(card));
    }
    String state =
        card.isEmpty()
            ? "which is not there"
            : sharers.isEmpty() ? "alone" : "and shares it with " + RankList.of(sharers);
    log.info(
        Subsystem.INIT,
        "takes GPU %s (from %s), %s"
            .formatted(number, membership.settings().origin(SettingsTable.GPU), state));
  }

  /** Whether every rank has a GPU. All ranks get the same answer. */
  public boolean isOnAllRanks() {
    return membership.roster().ranksWithoutGpu().isEmpty();
  }

  public Accelerator accelerator() {
    return engine().gpu();
  }

  public GpuEngine engine() {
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
    Optional<Accelerator> gpu = index.map(number -> GpuBackend.current().gpu(number));
    if (gpu.isEmpty() || !isOnAllRanks()) {
      throw new DeviceException(
          "no GPU was given to %s: set JCCL_GPU on every rank, or in Spark spark.task.resource.gpu.amount"
              .formatted(RankList.of(membership.roster().ranksWithoutGpu())));
    }
    List<GpuLayout.RankGpu> rankGpus = new ArrayList<>();
    for (int other = 0; other < membership.roster().size(); other++) {
      String process = membership.controlPlane().members().get(other).process();
      rankGpus.add(new GpuLayout.RankGpu(membership.roster().gpuOf(other).orElseThrow(), process));
    }
    boolean spansServers =
        IntStream.range(0, rankGpus.size()).anyMatch(other -> !host.layout().sameServer(0, other));
    try {
      started =
          new GpuEngine(
              host, new GpuLayout(rankGpus, spansServers, membership.settings()), gpu.get());
    } catch (DeviceException e) {
      throw failEverywhere(e);
    }
    engine = started;
    return started;
  }

  private RuntimeException failEverywhere(DeviceException cause) {
    return membership.health().failed(Fault.aborted(membership.rank(), cause.getMessage()), cause);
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

  public void connect(Pairing pairing, Link link) throws IOException {
    try {
      engine().connect(pairing, link);
    } catch (DeviceException e) {
      // The exception reaches only the thread that opens the link. So the failure is just recorded
      // here, and a later call throws it to the user.
      membership.health().fail(Fault.aborted(membership.rank(), e.getMessage()), e);
      throw e;
    }
  }

  public void setTimer(CallTimer timer) {
    host.reporter().setTimer(timer);
  }

  /** Takes what start-up has found out about the links between servers and about CollNet. */
  public void setCalibration(CostParameters measured, Optional<CollNetOffer> offer) {
    hostCosts = measured;
    collNet = offer;
  }

  /**
   * Returns the plans for device memory. They come from the host's tuner, with a GPU's costs inside
   * a server.
   */
  private PlanCache plans() {
    if (plans == null) {
      CostParameters nominal = NominalCosts.of(hostCosts, membership.settings());
      plans =
          new PlanCache(
              membership,
              forGpus(hostCosts),
              forGpus(nominal),
              collNet,
              workspace,
              /* advises= */ true);
    }
    return plans;
  }

  private static CostParameters forGpus(CostParameters cpu) {
    return new CostParameters(
        BETWEEN_GPUS, cpu.betweenServers(), cpu.betweenSuperpods(), BETWEEN_GPUS.nanosPerByte());
  }

  public PlanCache.Entry entryFor(CollectiveCall call) {
    check(call.input(), "the input of ", call.operator());
    check(call.output(), "the output of ", call.operator());
    return plans().entryFor(call);
  }

  /**
   * Refuses memory that this rank's kernel could not use. The error names the memory by {@code
   * role} followed by {@code call}, which are joined only then, so that a good call allocates
   * nothing.
   */
  public void check(Region region, String role, Object call) {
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
      throw log.refusal(
          new IllegalArgumentException(
              "%s%s%s %s; rank %s needs memory on %s"
                  .formatted(role, call, where, why.get(), membership.rank(), own)));
    }
  }

  /** Returns the GPU's part of the communicator's description, which follows the host's. */
  public String describe() {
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

  public boolean isBusy() {
    GpuEngine started = engine;
    return started != null && started.isBusy();
  }

  /** Ends the GPU's use of the links, which must not have closed yet. */
  public void stop() {
    synchronized (this) {
      closed = true;
    }
    GpuEngine started = engine;
    if (started != null) {
      started.stop();
    }
  }

  public void close() {
    GpuEngine started = engine;
    if (started != null) {
      started.close();
    }
  }
}
