package io.jccl.internal.gpu;

import io.jccl.internal.engine.Backoff;
import io.jccl.internal.engine.CallBatch;
import io.jccl.internal.failure.RankList;
import io.jccl.internal.gpu.ProgramBuffers.Image;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.Accelerator.Memory;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;

/**
 * Runs batches on a rank's GPU, one launch each. For one thread at a time, but for {@link #connect}
 * and {@link #allocate}.
 *
 * <p>While the caller waits for a batch, its kernel leaves the GPU after a short wait and is
 * launched again. So it never holds up a peer that must first free memory, load a module or get its
 * turn on the GPU. Only a kernel that is left to a stream waits as long as it takes.
 */
public final class GpuEngine {
  private static final long CONTROL_BYTES = (16 + GpuLayout.MOST_CHANNELS) * Long.BYTES;
  private static final long SHORT_WAIT_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

  /** cudaStreamLegacy. Like 0, it is one stream for the whole process. */
  private static final long STREAM_LEGACY = 1;

  /** cudaStreamPerThread, which is another stream on each thread. */
  private static final long STREAM_PER_THREAD = 2;

  /** Closed engines whose memory a graph still names. */
  private static final List<GpuEngine> OUTLIVED = new ArrayList<>();

  // The Launch of program.h.
  private static final int PROGRAM = 0;
  private static final int PROGRAM_BYTES = 1;
  private static final int SAVED = 2;
  private static final int SCRATCH = 3;
  private static final int SCRATCH_BYTES = 4;
  private static final int CONTROL = 5;
  private static final int STATUS = 6;
  private static final int TICKET = 7;
  private static final int PATIENCE = 8;
  private static final int TIMEOUT = 9;
  private static final int RESUMES = 10;
  private static final int STAYS_ON_DEVICE = 11;
  private static final int SPARES_CACHE = 12;

  private final HostServices rank;
  private final GpuLayout fleet;
  private final Accelerator gpu;
  private final boolean takesTurns;
  private final boolean sharesGpu;
  private final boolean registers;
  private final int threads;
  private final Queue<Runnable> atClose = new ConcurrentLinkedQueue<>();
  private final long[] launch = new long[SPARES_CACHE + 1];
  private final Backoff backoff = new Backoff();
  private final GpuConnections connections;
  private final DeviceProgram program;
  private final KernelStatus status;
  private final ProgramBuffers images;
  private final Watchdog watchdog;

  /** Follows the latest launch that was left to a stream. */
  private final long event;

  private long eventStream;
  private boolean eventIsPending;
  private long tickets;
  private Allocation scratch;
  private Allocation saved;

  public GpuEngine(HostServices rank, GpuLayout fleet, Accelerator gpu) {
    this.rank = rank;
    this.fleet = fleet;
    this.gpu = gpu;
    takesTurns = fleet.takesTurns(rank.number());
    threads = rank.settings().get(SettingsTable.NTHREADS);
    sharesGpu = fleet.sharersOf(rank.number()).findAny().isPresent();
    PeerAccess neighbours = new PeerAccess(rank, fleet);
    registers = rank.settings().get(SettingsTable.GRAPH_REGISTER) && mayRegister(neighbours);
    freeOutlived();
    try {
      gpu.loadKernel(rank.settings().get(SettingsTable.SET_STACK_SIZE));
      status = new KernelStatus(rank, own(Memory.PINNED, KernelStatus.bytesFor(fleet.size())));
      launch[CONTROL] = own(Memory.PRIVATE, CONTROL_BYTES).address();
      scratch = own(Memory.PRIVATE, 0);
      saved = own(Memory.PRIVATE, 0);
      images = new ProgramBuffers(gpu, status);
      event = gpu.newEvent();
    } catch (DeviceException e) {
      atClose.forEach(Runnable::run);
      throw e;
    }
    launch[STATUS] = status.address();
    launch[TIMEOUT] = Math.min(rank.timeouts().limitNanos(), Long.MAX_VALUE / 4);
    launch[SPARES_CACHE] = fleet.sparesCache ? 1 : 0;
    watchdog = new Watchdog(rank, status);
    connections =
        new GpuConnections(
            rank,
            fleet,
            new GpuConnector(rank, fleet, neighbours, gpu, atClose::add, watchdog::add));
    program = new DeviceProgram(rank.number(), fleet, connections, rank.history(), rank.log());
    rank.log()
        .info(
            Subsystem.INIT,
            "uses %s with up to %s blocks of %s threads, and waits %s"
                .formatted(
                    gpu, fleet.channels, threads, takesTurns ? "on the host" : "in the kernel"));
  }

  private boolean mayRegister(PeerAccess neighbours) {
    Optional<String> obstacle = neighbours.obstacleToRegistering();
    obstacle.ifPresent(why -> rank.log().info(Subsystem.INIT, "graphs register no buffer: " + why));
    return obstacle.isEmpty();
  }

  private Allocation own(Memory memory, long bytes) {
    Allocation allocation = Allocation.of(gpu, memory, bytes);
    atClose.add(allocation::close);
    return allocation;
  }

  public Accelerator gpu() {
    return gpu;
  }

  /** A buffer for the user. Shareable memory is slow to free, so only what gets lent is. */
  public Allocation allocate(long bytes) {
    boolean lent = (takesTurns || registers) && bytes >= Accelerator.PAGE_BYTES;
    return Allocation.of(gpu, lent ? Memory.SHAREABLE : Memory.PRIVATE, bytes);
  }

  /** On the thread that has opened the link, at both ends. */
  public void connect(Pairing pairing, Link link) throws IOException {
    connections.add(pairing, link);
  }

  public List<String> pathsInUse() {
    return connections.pathsInUse();
  }

  /** Throws an {@link IllegalArgumentException} for a stream that calls cannot go on. */
  public void checkStream(long stream) {
    if (gpu.isCapturing(stream) && takesTurns) {
      BitSet sharers = new BitSet();
      fleet.sharersOf(rank.number()).forEach(sharers::set);
      throw new IllegalArgumentException(
          ("rank %s's calls cannot be captured into a graph: it shares %s with another process"
                  + " (%s), so they wait on the host. Give each process a GPU of its own")
              .formatted(rank.number(), gpu, RankList.of(sharers)));
    }
  }

  /** Returns when the batch is done. */
  public void run(CallBatch batch) {
    try {
      run(batch, gpu.threadStream(), true);
    } catch (RuntimeException | Error e) {
      throw rank.health().failed(status.fail(e), e);
    }
  }

  /** Returns when the batch is on the stream, or if the rank has to wait on the host, done. */
  public void enqueue(CallBatch batch, long stream) {
    try {
      // A kernel that stayed on a shared stream would wait for a peer's that is behind it.
      run(batch, stream, takesTurns || (sharesGpu && (stream == 0 || stream == STREAM_LEGACY)));
    } catch (RuntimeException | Error e) {
      throw rank.health().failed(status.fail(e), e);
    }
  }

  private void run(CallBatch batch, long stream, boolean waits) {
    rank.health().throwIfFailedOrCancelled();
    rank.reports().start();
    boolean captured = !waits && gpu.isCapturing(stream);
    connections.captured = captured;
    connections.registrations = captured && registers ? new GraphRegistrations(gpu) : null;
    backoff.reset();
    while (!program.connect(batch)
        || images.reclaimLaunches() >= ProgramBuffers.MOST_LAUNCHES_AHEAD) {
      rank.health().throwIfFailedOrCancelled();
      backoff.pause();
    }
    program.write(batch);
    Image image = prepareLaunch();
    launch[PATIENCE] = !waits ? Long.MAX_VALUE : takesTurns ? 0 : SHORT_WAIT_NANOS;
    if (captured) {
      images.reclaimGraphs();
      images.keepWithGraph(image, gpu.watchGraph(stream), connections.registrations);
      launch[TICKET] = 0;
    } else {
      images.keepUntilEnded(image, ++tickets);
      launch[TICKET] = tickets;
      // Launches share the connections, so they keep their order across streams.
      if (eventIsPending && (stream != eventStream || stream == STREAM_PER_THREAD)) {
        gpu.waitFor(event, stream);
      }
    }
    gpu.launch(stream, program.blocks(), threads, launch);
    watchdog.wake();
    if (waits) {
      resumeUntilEnded(stream);
    } else if (!captured) {
      gpu.record(event, stream);
      eventStream = stream;
      eventIsPending = true;
    }
    rank.reports().end(batch);
  }

  private Image prepareLaunch() {
    scratch = atLeast(scratch, program.scratchBytes() * program.blocks());
    saved = atLeast(saved, (long) program.bytes() * program.blocks());
    Image image = images.take(program.bytes());
    program.copyTo(image.address);
    image.hold(scratch);
    image.hold(saved);
    for (int i = 0; i < program.allocations().size(); i++) {
      image.hold(program.allocations().get(i));
    }
    launch[PROGRAM] = image.address;
    launch[PROGRAM_BYTES] = program.bytes();
    launch[SAVED] = saved.address();
    launch[SCRATCH] = scratch.address();
    launch[SCRATCH_BYTES] = program.scratchBytes();
    launch[RESUMES] = 0;
    launch[STAYS_ON_DEVICE] = program.staysOnDevice() ? 1 : 0;
    if (rank.log().shows(Subsystem.COLL)) {
      rank.log()
          .info(
              Subsystem.COLL,
              "launches %s blocks of %s threads".formatted(program.blocks(), threads));
    }
    return image;
  }

  private Allocation atLeast(Allocation memory, long bytes) {
    if (memory.bytes() >= bytes) {
      return memory;
    }
    Allocation larger = own(Memory.PRIVATE, Math.max(1 << 20, Long.highestOneBit(bytes - 1) << 1));
    memory.close();
    return larger;
  }

  /** Even after a failure, for only the kernel can take its loans back. */
  private void resumeUntilEnded(long stream) {
    launch[RESUMES] = 1;
    backoff.reset();
    // The ticket shows a few microseconds before the driver knows that the stream is idle.
    while (!status.hasEnded(tickets)) {
      if (gpu.isIdle(stream)) {
        if (status.hasEnded(tickets) || status.failure() == KernelStatus.Failure.OVERLAP) {
          break;
        }
        if (status.takeMoved()) {
          backoff.reset();
        } else {
          pause();
        }
        gpu.launch(stream, program.blocks(), threads, launch);
      }
      pause();
    }
    eventIsPending = false;
    images.reclaimLaunches();
    if (status.failure() != KernelStatus.Failure.NONE) {
      throwIfFailed();
    }
  }

  private void pause() {
    rank.health().failIfCancelled();
    // An interrupted thread cannot sleep, but then its kernel is about to end.
    backoff.pause();
  }

  private void throwIfFailed() {
    status.exchangeFailures();
    rank.health().throwIfFailedOrCancelled();
  }

  /** Waits for all that is on a stream, and throws if the communicator has failed. */
  public void synchronize(long stream) {
    try {
      backoff.reset();
      while (!gpu.isIdle(stream)) {
        pause();
      }
      images.reclaimLaunches();
      images.reclaimGraphs();
      throwIfFailed();
    } catch (RuntimeException | Error e) {
      throw rank.health().failed(status.fail(e), e);
    }
  }

  /** Whether a launch that was left to a stream has yet to end. */
  public boolean isBusy() {
    return eventIsPending && !gpu.hasHappened(event);
  }

  /** Before the links close, and after a failure if it is busy. Returns a thread to wait for. */
  public Thread stop() {
    backoff.reset();
    while (isBusy()) {
      backoff.pause();
    }
    if (status.failure() != KernelStatus.Failure.NONE) {
      status.exchangeFailures();
      rank.health().noteUnattendedCall();
    }
    return watchdog.close();
  }

  /** After the links have closed. */
  public void close() {
    gpu.destroyEvent(event);
    synchronized (OUTLIVED) {
      OUTLIVED.add(this);
    }
    freeOutlived();
  }

  private static void freeOutlived() {
    List<GpuEngine> free = new ArrayList<>();
    synchronized (OUTLIVED) {
      OUTLIVED.removeIf(engine -> engine.images.reclaimGraphs() && free.add(engine));
    }
    for (GpuEngine engine : free) {
      engine.images.close();
      engine.atClose.forEach(Runnable::run);
    }
  }
}
