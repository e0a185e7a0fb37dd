package io.jccl.internal.gpu;

import io.jccl.internal.engine.Backoff;
import io.jccl.internal.engine.CallBatch;
import io.jccl.internal.failure.RankList;
import io.jccl.internal.gpu.ProgramBuffers.ProgramBuffer;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.Accelerator.Memory;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.gpu.driver.WaitingKernels;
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
import java.util.concurrent.TimeUnit;

/**
 * Runs batches on a rank's GPU, one launch each. One thread at a time may use it, except for {@link
 * #connect} and {@link #allocate}. Each launch outside a graph has a <em>ticket</em>, a rising
 * number that the kernel reports when it has ended.
 *
 * <p>In a blocking call, a kernel that has waited briefly for a peer saves its progress and exits,
 * and the host launches it again. So the kernel never holds up a peer that must first free memory,
 * load a module or get its turn on the GPU. Only when {@link #enqueue} returns without waiting does
 * the kernel wait on the GPU for as long as it takes, and {@link WaitingKernels} has the rules for
 * that.
 */
public final class GpuEngine {
  /** In a blocking call, a kernel leaves the GPU once it has waited this long. */
  private static final long SHORT_WAIT_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

  /** This is cudaStreamPerThread, which stands for a different stream on each thread. */
  private static final long STREAM_PER_THREAD = 2;

  /** The closed engines whose memory cannot be freed yet, because a CUDA graph still uses it. */
  private static final List<GpuEngine> CLOSED = new ArrayList<>();

  // These are the indices of the words of struct Launch in program.h.
  private static final int PROGRAM = 0;
  private static final int PROGRAM_BYTES = 1;
  private static final int SAVED = 2;
  private static final int SCRATCH = 3;
  private static final int SCRATCH_BYTES = 4;
  private static final int CONTROL = 5;
  private static final int STATUS = 6;
  private static final int TICKET = 7;
  private static final int PAUSE_AFTER_NANOS = 8;
  private static final int TIMEOUT_NANOS = 9;
  private static final int RESUMES = 10;
  private static final int STAYS_ON_DEVICE = 11;
  private static final int SPARES_CACHE = 12;

  private final HostServices host;
  private final GpuLayout layout;
  private final Accelerator gpu;
  private final boolean isTimeSliced;
  private final boolean sharesGpu;

  /** Whether a graph lets peers read its buffers in place: see {@link GraphRegistrations}. */
  private final boolean registersInGraphs;

  private final int threads;
  private final EngineMemory memory;
  private final WaitingKernels.OfRank waiting;
  private final PeerAccess peerAccess;
  private final GpuConnector connector;
  private final long[] launch = new long[SPARES_CACHE + 1];
  private final Backoff backoff = new Backoff();
  private final GpuConnections connections;
  private final DeviceProgram program;
  private final KernelStatus status;
  private final ProgramBuffers programBuffers;
  private final Watchdog watchdog;

  /** This CUDA event is recorded after the latest launch that the host did not wait for. */
  private final long event;

  private long eventStream;
  private boolean eventIsPending;
  private long lastTicket;
  private Allocation scratch;

  /** The memory in which a thread block saves its progress when it leaves the GPU early. */
  private Allocation saved;

  GpuEngine(HostServices host, GpuLayout layout, Accelerator gpu) {
    this.host = host;
    this.layout = layout;
    this.gpu = gpu;
    isTimeSliced = layout.isTimeSliced(host.rank());
    threads = host.settings().get(SettingsTable.NTHREADS);
    sharesGpu = layout.sharersOf(host.rank()).findAny().isPresent();
    peerAccess = new PeerAccess(host, layout);
    registersInGraphs = host.settings().get(SettingsTable.GRAPH_REGISTER) && mayRegister();
    freeClosedEngines();
    memory = new EngineMemory(gpu, layout, host.communicatorId());
    try {
      gpu.loadKernel(host.settings().get(SettingsTable.SET_STACK_SIZE));
      status =
          new KernelStatus(host, memory.take(Memory.PINNED, KernelStatus.bytesFor(layout.size())));
      launch[CONTROL] = memory.take(Memory.PRIVATE, EngineMemory.CONTROL_BYTES).address();
      scratch = memory.take(Memory.PRIVATE, 0);
      saved = memory.take(Memory.PRIVATE, 0);
      programBuffers = new ProgramBuffers(gpu, memory, status);
      event = gpu.newEvent();
    } catch (DeviceException e) {
      memory.close();
      throw e;
    }
    launch[STATUS] = status.address();
    launch[TIMEOUT_NANOS] = Math.min(host.timeouts().limitNanos(), Long.MAX_VALUE / 4);
    launch[SPARES_CACHE] = layout.sparesCache ? 1 : 0;
    watchdog = new Watchdog(host, status);
    long sharers =
        layout.processOf(host.rank()).filter(each -> layout.sameGpu(host.rank(), each)).count();
    waiting =
        new WaitingKernels.OfRank(
            gpu, host.communicatorId(), (int) sharers * layout.channels, status::hasEnded);
    connector = new GpuConnector(host, layout, peerAccess, gpu, memory, watchdog::add);
    connections = new GpuConnections(host, layout, connector);
    program = new DeviceProgram(host.rank(), layout, connections, host.history(), host.log());
    host.log()
        .info(
            Subsystem.INIT,
            "uses %s with up to %s blocks of %s threads, and waits %s"
                .formatted(
                    gpu, layout.channels, threads, isTimeSliced ? "on the host" : "in the kernel"));
  }

  private boolean mayRegister() {
    Optional<String> obstacle = peerAccess.obstacleToRegistering();
    obstacle.ifPresent(why -> host.log().info(Subsystem.INIT, "graphs register no buffer: " + why));
    return obstacle.isEmpty();
  }

  Accelerator gpu() {
    return gpu;
  }

  /**
   * Allocates a user's buffer. Shareable memory is slow to free, so a buffer gets it only if
   * another process may come to read it in place.
   */
  Allocation allocate(long bytes) {
    boolean isExported = (isTimeSliced || registersInGraphs) && bytes >= Accelerator.PAGE_BYTES;
    return Allocation.of(gpu, isExported ? Memory.SHAREABLE : Memory.PRIVATE, bytes);
  }

  /**
   * Connects this rank's kernel to a peer's, over a link that has just opened. Both ends call this,
   * on the thread that opened the link.
   */
  void connect(Pairing pairing, Link link) throws IOException {
    connections.add(pairing, link);
  }

  List<String> pathsInUse() {
    return connections.pathsInUse();
  }

  /** Throws an {@link IllegalArgumentException} for a stream that calls cannot go on. */
  public void checkStream(long stream) {
    if (gpu.isCapturing(stream) && isTimeSliced) {
      BitSet sharers = new BitSet();
      layout.sharersOf(host.rank()).forEach(sharers::set);
      throw new IllegalArgumentException(
          ("rank %s's calls cannot be captured into a graph: it shares %s with another process"
                  + " (%s), so they wait on the host. Give each process a GPU of its own")
              .formatted(host.rank(), gpu, RankList.of(sharers)));
    }
  }

  /** Runs a batch, and returns when it is done. */
  public void run(CallBatch batch) {
    try {
      run(batch, gpu.threadStream(), true);
    } catch (RuntimeException | Error e) {
      throw host.health().failed(status.fail(e), e);
    }
  }

  /**
   * Puts a batch on a stream and returns. If the kernel must not wait on the GPU, this returns only
   * when the batch is done.
   */
  public void enqueue(CallBatch batch, long stream) {
    try {
      // On a stream that takes turns with the default stream, a waiting kernel could hold up the
      // very kernel that it waits for. So the host does the waiting there.
      run(
          batch,
          stream,
          isTimeSliced
              || (sharesGpu && !gpu.isCapturing(stream) && gpu.waitsForDefaultStream(stream)));
    } catch (RuntimeException | Error e) {
      throw host.health().failed(status.fail(e), e);
    }
  }

  private void run(CallBatch batch, long stream, boolean mustWaitOnHost) {
    host.health().throwIfFailedOrCancelled();
    host.reporter().start();
    boolean captured = !mustWaitOnHost && gpu.isCapturing(stream);
    if (!mustWaitOnHost && !memory.reserve().isStocked()) {
      memory.reserve().stock(this::prepareRanksOfProcess);
    }
    connections.captured = captured;
    connections.registrations = captured && registersInGraphs ? new GraphRegistrations(gpu) : null;
    backoff.reset();
    while (!program.connect(batch)
        || programBuffers.reclaimLaunches() >= ProgramBuffers.MAX_LAUNCHES_AHEAD) {
      host.health().throwIfFailedOrCancelled();
      backoff.pause();
    }
    program.write(batch);
    ProgramBuffer buffer = prepareLaunch();
    boolean waitsOnHost = mustWaitOnHost || (!captured && !waiting.admit(lastTicket + 1));
    launch[PAUSE_AFTER_NANOS] = !waitsOnHost ? Long.MAX_VALUE : isTimeSliced ? 0 : SHORT_WAIT_NANOS;
    if (captured) {
      programBuffers.reclaimGraphs();
      programBuffers.keepWithGraph(buffer, gpu.watchGraph(stream), connections.registrations);
      waiting.setHasGraphs(true);
      launch[TICKET] = 0;
    } else {
      programBuffers.keepUntilEnded(buffer, ++lastTicket);
      launch[TICKET] = lastTicket;
      // Launches share the connections, so they keep their order across streams.
      if (eventIsPending && (stream != eventStream || stream == STREAM_PER_THREAD)) {
        gpu.waitFor(event, stream);
      }
    }
    gpu.launch(stream, program.blocks(), threads, launch);
    watchdog.wake();
    if (waitsOnHost) {
      resumeUntilEnded(stream);
    } else if (!captured) {
      gpu.record(event, stream);
      eventStream = stream;
      eventIsPending = true;
    }
    host.reporter().end(batch);
  }

  /**
   * Does for the ranks of this process what they could not do while a kernel waits for them, and
   * returns the memory that they will need. A rank that is alone in its process needs neither, as
   * its kernels wait only for calls that it has made already.
   */
  private List<Reserve.Need> prepareRanksOfProcess() {
    int[] ranks = layout.processOf(host.rank()).toArray();
    List<Reserve.Need> needs = new ArrayList<>();
    for (int rank : ranks.length > 1 ? ranks : new int[0]) {
      Accelerator theirs = peerAccess.gpuOf(rank).orElseThrow();
      theirs.loadKernel(host.settings().get(SettingsTable.SET_STACK_SIZE));
      needs.addAll(memory.needsOn(theirs));
      needs.addAll(connector.prepare(rank, theirs));
    }
    return needs;
  }

  private ProgramBuffer prepareLaunch() {
    scratch = memory.scratch(scratch, program.scratchBytes() * program.blocks());
    saved = memory.saved(saved, (long) program.bytes() * program.blocks());
    ProgramBuffer buffer = programBuffers.take(program.bytes());
    program.copyTo(buffer.address);
    buffer.hold(scratch);
    buffer.hold(saved);
    for (int i = 0; i < program.allocations().size(); i++) {
      buffer.hold(program.allocations().get(i));
    }
    launch[PROGRAM] = buffer.address;
    launch[PROGRAM_BYTES] = program.bytes();
    launch[SAVED] = saved.address();
    launch[SCRATCH] = scratch.address();
    launch[SCRATCH_BYTES] = program.scratchBytes();
    launch[RESUMES] = 0;
    launch[STAYS_ON_DEVICE] = program.staysOnDevice() ? 1 : 0;
    if (host.log().shows(Subsystem.COLL)) {
      host.log()
          .info(
              Subsystem.COLL,
              "launches %s blocks of %s threads".formatted(program.blocks(), threads));
    }
    return buffer;
  }

  /**
   * Launches the kernel again until it has ended. That goes on after a failure too, because only
   * the kernel can cancel its zero-copy sends.
   */
  private void resumeUntilEnded(long stream) {
    backoff.reset();
    // The kernel reports its ticket a few microseconds before the driver finds the stream idle, so
    // the ticket is checked first.
    while (!status.hasEnded(lastTicket)) {
      if (gpu.isIdle(stream)) {
        if (status.hasEnded(lastTicket) || status.failure() == KernelStatus.Failure.OVERLAP) {
          break;
        }
        if (status.takeMoved()) {
          backoff.reset();
        } else {
          pause();
        }
        launch[RESUMES] = 1;
        gpu.launch(stream, program.blocks(), threads, launch);
      }
      pause();
    }
    // A block that had ended in an earlier launch may start after the ticket is reported. It reads
    // the engine's memory, which must not be freed or used by another launch until then.
    while (launch[RESUMES] == 1 && program.blocks() > 1 && !gpu.isIdle(stream)) {
      pause();
    }
    eventIsPending = false;
    programBuffers.reclaimLaunches();
    if (status.failure() != KernelStatus.Failure.NONE) {
      throwIfFailed();
    }
  }

  private void pause() {
    host.health().failIfCancelled();
    // An interrupted thread cannot sleep and so spins here, but its kernel is about to end.
    backoff.pause();
  }

  private void throwIfFailed() {
    status.exchangeFailures();
    host.health().throwIfFailedOrCancelled();
  }

  /** Waits for all that is on a stream, and throws if the communicator has failed. */
  public void synchronize(long stream) {
    try {
      backoff.reset();
      while (!gpu.isIdle(stream)) {
        pause();
      }
      programBuffers.reclaimLaunches();
      waiting.setHasGraphs(!programBuffers.reclaimGraphs());
      throwIfFailed();
    } catch (RuntimeException | Error e) {
      throw host.health().failed(status.fail(e), e);
    }
  }

  /** Whether a launch that the host did not wait for has yet to end. */
  boolean isBusy() {
    return eventIsPending && !gpu.hasHappened(event);
  }

  /**
   * Waits for the last launch, and ends the watchdog. Call this before the links close. If the
   * engine {@link #isBusy}, fail the communicator first, so that the kernel ends.
   */
  void stop() {
    backoff.reset();
    while (isBusy()) {
      backoff.pause();
    }
    if (status.failure() != KernelStatus.Failure.NONE) {
      status.exchangeFailures();
      host.health().noteUnattendedCall();
    }
    watchdog.close();
  }

  /**
   * Frees the engine's memory, or leaves that until its graphs are gone. The links must be closed.
   */
  void close() {
    gpu.destroyEvent(event);
    waiting.close();
    synchronized (CLOSED) {
      CLOSED.add(this);
    }
    freeClosedEngines();
  }

  private static void freeClosedEngines() {
    List<GpuEngine> free = new ArrayList<>();
    synchronized (CLOSED) {
      CLOSED.removeIf(engine -> engine.programBuffers.reclaimGraphs() && free.add(engine));
    }
    for (GpuEngine engine : free) {
      engine.programBuffers.close();
      engine.memory.close();
    }
  }
}
