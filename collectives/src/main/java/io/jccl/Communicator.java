package io.jccl;

import static java.util.Objects.requireNonNull;

import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.engine.PointToPointCall;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.log.Log;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.session.Dispatcher;
import io.jccl.internal.session.Session;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.HostIdentity;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.trace.Trace;
import io.jccl.spi.Launcher;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on a group of ranks. All ranks make the same collective calls in the same
 * order, with the same types, counts, reductions and roots. A call returns when this rank's output
 * is complete and its input may be changed again.
 *
 * <p>Calls take {@link Buffer}s. {@code Buffer.of(array)} makes one of an array without a copy.
 *
 * <p>A bad argument is an {@link IllegalArgumentException}, and a call at a wrong time, such as
 * after closing, an {@link IllegalStateException}. Both are thrown before anything is sent, and
 * change nothing. Any other failure, on any rank, is a {@link JcclException} here and in every
 * later call.
 *
 * <p>Any thread may make a call, but only one at a time. {@link #abort} and {@link #close} may come
 * from any thread at any time.
 */
public final class Communicator implements AutoCloseable {
  /** The colour of a rank that takes part in {@link #split} but wants no communicator. */
  public static final int NO_COLOR = -1;

  private static final Buffer NOTHING = Buffer.of(new byte[0]);

  private final int rank;
  private final int size;
  private final Session session;
  private final Dispatcher dispatcher;
  private final Trace trace;
  private final Arguments arguments;
  private final Map<String, String> options;
  private final Launcher launcher;
  private long splits;

  /** What a rank does with its communicator, for {@link #runAndClose}. */
  @FunctionalInterface
  public interface Body<E extends Exception> {
    void run(Communicator comm) throws E;
  }

  private Communicator(
      Session session,
      Map<String, String> options,
      Launcher launcher,
      @Nullable Communicator parent) {
    this.rank = session.membership().rank();
    this.size = session.membership().roster().size();
    this.session = session;
    this.dispatcher = session.dispatcher();
    this.trace = dispatcher.trace();
    this.options = Map.copyOf(options);
    this.launcher = launcher;
    this.arguments = new Arguments(rank, size, session.membership().log());
    session.closeOnceUnreachable(this, parent);
  }

  /** Joins with the settings of the environment and the conf files. */
  public static Communicator join(String uniqueId, int rank, int size) {
    return join(uniqueId, rank, size, Map.of());
  }

  /** Joins with options: settings by name, which override all other sources. */
  public static Communicator join(
      String uniqueId, int rank, int size, Map<String, String> options) {
    return join(uniqueId, rank, size, options, Launcher.NONE);
  }

  /**
   * Becomes one of {@code size} ranks, and returns when all have joined.
   *
   * @param uniqueId what {@link UniqueId#encode} gave
   * @throws IllegalArgumentException if the id, the rank, the size or a setting is bad
   * @throws JcclException if the ranks disagree, or do not all come in {@code HCCL_CONNECT_TIMEOUT}
   */
  public static Communicator join(
      String uniqueId, int rank, int size, Map<String, String> options, Launcher launcher) {
    return Descriptors.explainIfRanOut(() -> open(uniqueId, rank, size, options, launcher));
  }

  private static Communicator open(
      String uniqueId, int rank, int size, Map<String, String> options, Launcher launcher) {
    Settings settings = Settings.resolve(options, launcher);
    Log log = new Log(settings, HostIdentity.machineName(), rank);
    Arguments arguments = new Arguments(rank, size, log);
    arguments.checkSize();
    arguments.checkRank("rank", rank);
    try {
      Session session = Session.join(uniqueId, rank, size, settings, launcher, null);
      return new Communicator(session, options, launcher, null);
    } catch (RuntimeException e) {
      log.print(DebugLevel.WARN, "joining failed: " + e.getMessage());
      throw e;
    }
  }

  /**
   * Runs a rank's work and then closes. If the body throws, the communicator is {@linkplain #abort
   * aborted} first, so that every peer's exception has that cause. A plain {@code try} with
   * resources cannot do this, since {@link #close} does not see the exception.
   *
   * <pre>{@code
   * Communicator.join(id, rank, size).runAndClose(comm -> comm.allReduce(gradient, ReduceOp.AVG));
   * }</pre>
   */
  public <E extends Exception> void runAndClose(Body<E> body) throws E {
    try (Communicator comm = this) {
      try {
        body.run(comm);
      } catch (Throwable e) {
        comm.abort(e);
        throw e;
      }
    }
  }

  Session session() {
    return session;
  }

  /** This rank's number, from 0. */
  public int rank() {
    return rank;
  }

  /** The number of ranks. */
  public int size() {
    return size;
  }

  /**
   * Allocates zeroed memory off the heap that the other ranks of this host read and write in place,
   * which spares large calls their copies. It is not a collective, and ranks may mix it with any
   * other host memory. The buffer works with any communicator, and is freed like one from {@link
   * Buffer#allocate}. If sharing is not possible, the buffer is ordinary off-heap memory. Use
   * {@link Buffer#asByteBuffer} to fill it without a copy.
   */
  public Buffer allocate(ElementType type, long count) {
    return Buffer.allocate(type, count, session::allocate, session.bufferScope());
  }

  /** Whether every rank has a GPU, from {@code JCCL_GPU} or from Spark. */
  public boolean hasGpu() {
    return session.gpu().isOnAllRanks();
  }

  /**
   * This rank's GPU, for calls on device memory.
   *
   * @throws JcclException unless {@link #hasGpu}, with the reason; the communicator stays usable
   */
  public Gpu gpu() {
    // Asking for the accelerator throws if some rank has no GPU.
    session.gpu().accelerator();
    return new Gpu(this);
  }

  /** Gives every rank the reduction of all ranks' inputs. The two buffers may be the same. */
  public void allReduce(Buffer input, Buffer output, ReduceOp op) {
    arguments.checkAlike(Operator.ALL_REDUCE, input, output);
    run(Operator.ALL_REDUCE, input, output, output.count(), requireNonNull(op, "op"), 0);
  }

  /** All-reduces in place. */
  public void allReduce(Buffer data, ReduceOp op) {
    allReduce(data, data, op);
  }

  /** All-reduces in place. */
  public void allReduce(float[] data, ReduceOp op) {
    allReduceArray(data, ElementType.FLOAT32, data.length, op);
  }

  /** All-reduces in place. */
  public void allReduce(double[] data, ReduceOp op) {
    allReduceArray(data, ElementType.FLOAT64, data.length, op);
  }

  /** All-reduces in place. */
  public void allReduce(int[] data, ReduceOp op) {
    allReduceArray(data, ElementType.INT32, data.length, op);
  }

  /** All-reduces in place. */
  public void allReduce(long[] data, ReduceOp op) {
    allReduceArray(data, ElementType.INT64, data.length, op);
  }

  /**
   * Returns the reduction of one integer from each rank. An {@code int} is reduced as a {@code
   * long}, so a sum of counts cannot wrap around at 2<sup>31</sup>. A mean is rounded towards zero.
   *
   * @throws IllegalStateException inside {@link #group} or {@link #async}, which only record calls
   */
  public long allReduce(long value, ReduceOp op) {
    return allReduceScalar(value, ElementType.INT64, op);
  }

  /**
   * Returns the reduction of one number from each rank. A {@code float} is reduced as a {@code
   * double}. All ranks must call the same overload: {@code 0} is an integer and {@code 0.0} is not.
   *
   * @throws IllegalStateException inside {@link #group} or {@link #async}, which only record calls
   */
  public double allReduce(double value, ReduceOp op) {
    long bits = Double.doubleToRawLongBits(value);
    return Double.longBitsToDouble(allReduceScalar(bits, ElementType.FLOAT64, op));
  }

  /**
   * Returns the sum of all ranks' rows of one table: each row that any rank has, once, in the order
   * of the indices, and with the same bits on every rank. The ranks may have different numbers of
   * rows, or none. Only those rows travel, unless a dense all-reduce would move fewer bytes. The
   * result's values are off the heap, and are freed like those of {@link Buffer#allocate}.
   *
   * @throws IllegalArgumentException on every rank, if their tables differ in shape or type; the
   *     communicator stays usable
   * @throws IllegalStateException inside {@link #group} or {@link #async}, which only record calls
   */
  public SparseRows allReduceSparse(SparseRows rows) {
    dispatcher.requireUngrouped("allReduceSparse");
    return new SparseSum(this, arguments, rows).run();
  }

  /**
   * Reduces all ranks' inputs, and gives rank r the r-th of {@link #size} equal parts. In place,
   * the output is this rank's part of the input.
   */
  public void reduceScatter(Buffer input, Buffer output, ReduceOp op) {
    arguments.checkPartOfWhole(Operator.REDUCE_SCATTER, output, input);
    run(Operator.REDUCE_SCATTER, input, output, output.count(), requireNonNull(op, "op"), 0);
  }

  /**
   * Gives every rank all ranks' inputs, in rank order. In place, the input is this rank's part of
   * the output.
   */
  public void allGather(Buffer input, Buffer output) {
    arguments.checkPartOfWhole(Operator.ALL_GATHER, input, output);
    run(Operator.ALL_GATHER, input, output, input.count(), null, 0);
  }

  /** Gives every rank the root's input. On the other ranks the input is ignored and may be null. */
  public void broadcast(@Nullable Buffer input, Buffer output, int root) {
    arguments.checkRank("root", root);
    Buffer source = rank == root ? requireNonNull(input, "the root's input") : output;
    arguments.checkAlike(Operator.BROADCAST, source, output);
    run(Operator.BROADCAST, source, output, output.count(), null, root);
  }

  /** Broadcasts in place. */
  public void broadcast(Buffer data, int root) {
    broadcast(data, data, root);
  }

  /**
   * Gives the root the reduction of all inputs. Elsewhere the output is ignored and may be null.
   */
  public void reduce(Buffer input, @Nullable Buffer output, ReduceOp op, int root) {
    arguments.checkRank("root", root);
    Buffer target = rank == root ? requireNonNull(output, "the root's output") : NOTHING;
    if (rank == root) {
      arguments.checkAlike(Operator.REDUCE, input, target);
    }
    run(Operator.REDUCE, input, target, input.count(), requireNonNull(op, "op"), root);
  }

  /**
   * Gives rank r the r-th of {@link #size} equal parts of the root's input. Elsewhere the input is
   * ignored and may be null. In place, the root's output is its own part of the input.
   */
  public void scatter(@Nullable Buffer input, Buffer output, int root) {
    arguments.checkRank("root", root);
    Buffer source = rank == root ? requireNonNull(input, "the root's input") : output;
    if (rank == root) {
      arguments.checkPartOfWhole(Operator.SCATTER, output, source);
    }
    run(Operator.SCATTER, source, output, output.count(), null, root);
  }

  /**
   * Gives the root all ranks' inputs, in rank order. Elsewhere the output is ignored and may be
   * null. In place, the root's input is its own part of the output.
   */
  public void gather(Buffer input, @Nullable Buffer output, int root) {
    arguments.checkRank("root", root);
    Buffer target = rank == root ? requireNonNull(output, "the root's output") : NOTHING;
    if (rank == root) {
      arguments.checkPartOfWhole(Operator.GATHER, input, target);
    }
    run(Operator.GATHER, input, target, input.count(), null, root);
  }

  /**
   * Cuts both buffers into {@link #size} equal parts. Part j of rank i's input becomes part i of
   * rank j's output. The buffers may not overlap.
   */
  public void allToAll(Buffer input, Buffer output) {
    arguments.checkExchange(input, output);
    run(Operator.ALL_TO_ALL, input, output, input.count() / size, null, 0);
  }

  /**
   * {@link #reduceScatter} with unequal parts: rank r's has {@code counts[r]} elements and begins
   * at element {@code offsets[r]} of the input. All ranks give the same counts.
   */
  public void reduceScatterV(
      Buffer input, long[] counts, long[] offsets, Buffer output, ReduceOp op) {
    arguments.checkListedParts(Operator.REDUCE_SCATTER_V, output, input, counts, offsets);
    CollectiveCall call = dispatcher.enterCall();
    try {
      call.set(Operator.REDUCE_SCATTER_V, input.type(), 0, requireNonNull(op, "op"), 0);
      call.counts().input().list(counts, offsets);
      submit(call, input, output);
    } finally {
      leaveCall();
    }
  }

  /**
   * {@link #allGather} with unequal parts: rank r's has {@code counts[r]} elements and begins at
   * element {@code offsets[r]} of the output. All ranks give the same counts.
   */
  public void allGatherV(Buffer input, Buffer output, long[] counts, long[] offsets) {
    arguments.checkListedParts(Operator.ALL_GATHER_V, input, output, counts, offsets);
    CollectiveCall call = dispatcher.enterCall();
    try {
      call.set(Operator.ALL_GATHER_V, input.type(), 0, null, 0);
      call.counts().output().list(counts, offsets);
      submit(call, input, output);
    } finally {
      leaveCall();
    }
  }

  /**
   * {@link #allToAll} with a count and an offset, in elements, for each peer. What rank i sends to
   * rank j must be as many as j expects from i.
   */
  public void allToAllV(
      Buffer input,
      long[] sendCounts,
      long[] sendOffsets,
      Buffer output,
      long[] receiveCounts,
      long[] receiveOffsets) {
    arguments.checkApart(Operator.ALL_TO_ALL_V, input, output);
    arguments.checkRanges(Operator.ALL_TO_ALL_V, input, sendCounts, sendOffsets);
    arguments.checkRanges(Operator.ALL_TO_ALL_V, output, receiveCounts, receiveOffsets);
    arguments.checkDisjoint(Operator.ALL_TO_ALL_V, receiveCounts, receiveOffsets);
    arguments.checkOwnCount(sendCounts[rank], receiveCounts[rank]);
    CollectiveCall call = dispatcher.enterCall();
    try {
      call.set(Operator.ALL_TO_ALL_V, input.type(), 0, null, 0);
      call.counts().input().list(sendCounts, sendOffsets);
      call.counts().output().list(receiveCounts, receiveOffsets);
      submit(call, input, output);
    } finally {
      leaveCall();
    }
  }

  /**
   * {@link #allToAll} where rank i sends {@code counts[i][j]} elements to rank j. All ranks give
   * the same matrix. The parts lie one after another, in rank order, from the start of each buffer.
   */
  public void allToAllVC(Buffer input, Buffer output, long[][] counts) {
    arguments.checkMatrix(input, output, counts);
    CollectiveCall call = dispatcher.enterCall();
    try {
      call.set(Operator.ALL_TO_ALL_VC, input.type(), 0, null, 0);
      call.counts().setMatrix(counts, rank);
      submit(call, input, output);
    } finally {
      leaveCall();
    }
  }

  /** Returns once every rank has called it. */
  public void barrier() {
    CollectiveCall call = dispatcher.enterCall();
    try {
      call.setBarrier();
      dispatcher.submit(call);
    } finally {
      leaveCall();
    }
  }

  private void run(
      Operator operator, Buffer input, Buffer output, long count, @Nullable ReduceOp op, int root) {
    CollectiveCall call = dispatcher.enterCall();
    try {
      call.set(operator, input.type(), count, op, root);
      submit(call, input, output);
    } finally {
      leaveCall();
    }
  }

  private void allReduceArray(Object array, ElementType type, long count, ReduceOp op) {
    dispatcher.allReduceArray(array, type, count, op);
    stayOpen();
  }

  private long allReduceScalar(long bits, ElementType type, ReduceOp op) {
    long result = dispatcher.allReduceScalar(bits, type, op);
    stayOpen();
    return result;
  }

  private void leaveCall() {
    dispatcher.leaveCall();
    stayOpen();
  }

  /** Keeps this object reachable to the end of a call, since an unreachable one gets closed. */
  @SuppressWarnings("ReachabilityFenceUsage") // A call that throws needs no fence.
  private void stayOpen() {
    Reference.reachabilityFence(this);
  }

  private void submit(CollectiveCall call, Buffer input, Buffer output) {
    arguments.hold(call, input, output);
    dispatcher.submit(call);
  }

  /**
   * Sends to a peer, whose receives match this rank's sends in order, with equal type and count. It
   * may wait for the receive, so ranks that send to each other need a {@link #group}.
   */
  public void send(Buffer data, int peer) {
    transfer(true, data, peer);
  }

  /** Receives what a peer {@link #send}s. A rank that is its own peer needs both in one group. */
  public void receive(Buffer data, int peer) {
    transfer(false, data, peer);
  }

  private void transfer(boolean sends, Buffer data, int peer) {
    arguments.checkRank("peer", peer);
    PointToPointCall message = dispatcher.enterMessage();
    try {
      message.set(sends, peer, LinkIds.USER_MESSAGES, data.type(), data.count());
      arguments.hold(data, message.region(), sends);
      dispatcher.submitMessage();
    } finally {
      dispatcher.leaveMessage();
      stayOpen();
    }
  }

  /**
   * Runs several calls together, and waits for them all. <b>The body only records its calls</b>:
   * they start once it has returned, so it must not read their results or reuse their inputs. If
   * the outermost body throws, nothing is sent. Groups nest.
   *
   * <p>All sends and receives progress concurrently, so no exchange among them can deadlock. The
   * collectives run meanwhile, one after another. Calls that share memory give the result of
   * running in their order, so a send and then a receive on one buffer swap its contents.
   *
   * @throws IllegalArgumentException if a send or a collective uses memory that an earlier receive
   *     of the group fills, since waiting for that could deadlock
   */
  public void group(Runnable calls) {
    dispatcher.group(calls);
    stayOpen();
  }

  /**
   * Like {@link #group}, but the calls run on a thread of the communicator's while the caller goes
   * on. They come after all earlier calls and before all later ones, blocking or not. <b>The body
   * runs at once on the caller's thread, and only records its calls</b>, so code that uses their
   * results belongs after {@link Handle#await}.
   *
   * <pre>{@code
   * Handle sum = comm.async(() -> comm.allReduce(gradient, ReduceOp.SUM));
   * computeSomethingElse();
   * sum.await();
   * }</pre>
   */
  public Handle async(Runnable calls) {
    Handle handle = new Handle(dispatcher.async(calls), trace);
    stayOpen();
    return handle;
  }

  /**
   * Returns the root's object on every rank: the root gets the object itself, and the others a
   * copy. A {@code Serializable} is copied as by Java serialization, and any other object field by
   * field. The other ranks' values are ignored and may be null.
   *
   * @throws IllegalArgumentException on every rank, if any rank cannot write or read an object; the
   *     communicator stays usable
   */
  @SuppressWarnings({"unchecked", "NullAway"}) // It is null only if the root's value is.
  public <T extends @Nullable Object> T broadcastObject(@Nullable T value, int root) {
    arguments.checkRank("root", root);
    dispatcher.requireUngrouped("broadcastObject");
    return (T) new ObjectCalls(this).broadcast(value, root);
  }

  /**
   * Returns all ranks' objects in rank order: this rank's own, and copies as by {@link
   * #broadcastObject}.
   *
   * @throws IllegalArgumentException on every rank, if any rank cannot write or read an object; the
   *     communicator stays usable
   */
  @SuppressWarnings("unchecked")
  public <T extends @Nullable Object> List<T> allGatherObjects(T value) {
    dispatcher.requireUngrouped("allGatherObjects");
    return (List<T>) new ObjectCalls(this).allGather(value);
  }

  /** Splits as {@link #split(int, int, Map)} does, with this communicator's options. */
  public @Nullable Communicator split(int color, int key) {
    return split(color, key, Map.of());
  }

  /**
   * Makes smaller communicators, and must be called by every rank. Ranks of one colour form a new
   * communicator, ordered by key and then by their rank here. Closing or aborting this communicator
   * does the same to the new one.
   *
   * @param color 0 or more, or {@link #NO_COLOR} to get null
   * @param options settings that override this communicator's own
   */
  public @Nullable Communicator split(int color, int key, Map<String, String> options) {
    if (color < NO_COLOR) {
      throw arguments.refusal("color " + color + " is neither NO_COLOR nor 0 or more");
    }
    dispatcher.requireUngrouped("split");
    Map<String, String> merged = new HashMap<>(this.options);
    merged.putAll(options);
    Settings settings = Settings.resolve(merged, launcher);
    Session child =
        trace.<@Nullable Session>split(
            color, key, () -> Split.run(this, splits++, color, key, settings, launcher));
    return child == null ? null : new Communicator(child, merged, launcher, this);
  }

  /**
   * The algorithms of the latest collective, at level0, level1 and level2, spelled as in {@code
   * HCCL_ALGO}. A level that was not in use is an empty string. Before any call the list is empty.
   */
  public List<String> lastAlgorithms() {
    return dispatcher.lastAlgorithms();
  }

  /** Describes, in one line, the rank, the transports of its links so far, and its kernels. */
  public String describe() {
    return session.describe();
  }

  /**
   * Fails the communicator on every rank: calls in progress and later ones throw, naming this rank
   * and the cause. It must still be closed.
   */
  public void abort(Throwable cause) {
    trace.abort(cause);
    session.abort(cause);
  }

  /**
   * Frees everything; the other ranks may still finish their last call. Every rank must close, for
   * one that just exits counts as dead. Closing during a call aborts it.
   *
   * <p>If the last collective had a root, this rank may have received nothing in it, and so not
   * have seen a mismatch. Closing then waits up to 2 s to hear that the others made the same call.
   *
   * @throws JcclException if the ranks' calls differed, or if a call in the background or on a
   *     stream failed or is aborted by closing. It is not thrown if the caller has already seen the
   *     failure, or has called {@link #abort}.
   */
  @Override
  public void close() {
    session.close();
  }
}
