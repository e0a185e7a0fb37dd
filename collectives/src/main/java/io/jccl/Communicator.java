package io.jccl;

import static java.util.Objects.requireNonNull;

import io.jccl.internal.engine.Call;
import io.jccl.internal.runtime.Session;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on a group of ranks. All ranks make the same collective calls in the same
 * order, with the same types, counts, reductions and roots. A call returns when this rank's output
 * is complete and its input may be changed again.
 *
 * <p>A bad argument is an {@link IllegalArgumentException}, thrown before anything is sent, and the
 * communicator stays usable. Any other failure, on any rank, is a {@link JcclException} here and in
 * every later call.
 *
 * <p>Any thread may make a call, but only one at a time. {@link #abort} and {@link #close} may come
 * from any thread at any time.
 */
public final class Communicator implements AutoCloseable {
  /** The ranks times the ranks must fit an int. */
  private static final int MOST_RANKS = 32_768;

  private final int rank;
  private final int size;
  private final Session session;
  private final Arguments arguments;

  private Communicator(int rank, int size, Session session) {
    this.rank = rank;
    this.size = size;
    this.session = session;
    this.arguments = new Arguments(rank, size);
  }

  /** Joins with the settings of the environment and the conf files. */
  public static Communicator join(String uniqueId, int rank, int size) {
    return join(uniqueId, rank, size, Map.of());
  }

  /** Joins with options: settings by name, which beat all other sources. */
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
    if (size < 1 || size > MOST_RANKS) {
      throw new IllegalArgumentException("size " + size + " is not between 1 and " + MOST_RANKS);
    }
    new Arguments(rank, size).checkRank("rank", rank);
    Settings settings = Settings.resolve(options, launcher);
    return new Communicator(rank, size, Session.join(uniqueId, rank, size, settings, launcher));
  }

  /** This rank's number, from 0. */
  public int rank() {
    return rank;
  }

  /** The number of ranks. */
  public int size() {
    return size;
  }

  /** Gives every rank the reduction of all ranks' inputs. The two buffers may be the same. */
  public void allReduce(Buffer input, Buffer output, ReduceOp op) {
    arguments.checkAlike(Operator.ALL_REDUCE, input, output);
    run(Operator.ALL_REDUCE, input, output, output, requireNonNull(op, "op"), 0);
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

  /** Wraps nothing, so that these calls too allocate nothing. */
  private void allReduceArray(Object array, ElementType type, long count, ReduceOp op) {
    Call call = session.enter();
    try {
      call.set(Operator.ALL_REDUCE, type, count, requireNonNull(op, "op"), 0);
      call.input().holdArray(array, 0, count * type.bytes());
      call.output().holdArray(array, 0, count * type.bytes());
      session.submit(call);
    } finally {
      session.leave(call);
    }
  }

  /**
   * Reduces all ranks' inputs, and gives rank r the r-th of {@link #size} equal parts. In place,
   * the output is this rank's part of the input.
   */
  public void reduceScatter(Buffer input, Buffer output, ReduceOp op) {
    arguments.checkPartOfWhole(Operator.REDUCE_SCATTER, output, input);
    run(Operator.REDUCE_SCATTER, input, output, output, requireNonNull(op, "op"), 0);
  }

  /**
   * Gives every rank all ranks' inputs, in rank order. In place, the input is this rank's part of
   * the output.
   */
  public void allGather(Buffer input, Buffer output) {
    arguments.checkPartOfWhole(Operator.ALL_GATHER, input, output);
    run(Operator.ALL_GATHER, input, output, input, null, 0);
  }

  /** Gives every rank the root's input. On the other ranks the input is ignored and may be null. */
  public void broadcast(@Nullable Buffer input, Buffer output, int root) {
    arguments.checkRank("root", root);
    Buffer source = rank == root ? requireNonNull(input, "the root's input") : output;
    arguments.checkAlike(Operator.BROADCAST, source, output);
    run(Operator.BROADCAST, source, output, output, null, root);
  }

  /** Broadcasts in place. */
  public void broadcast(Buffer data, int root) {
    broadcast(data, data, root);
  }

  /** Returns once every rank has called it. */
  public void barrier() {
    session.barrier();
  }

  /** {@code share} is the buffer that has the call's type and count. */
  private void run(
      Operator operator,
      Buffer input,
      Buffer output,
      Buffer share,
      @Nullable ReduceOp op,
      int root) {
    Call call = session.enter();
    try {
      call.set(operator, share.type(), share.count(), op, root);
      input.holdToRead(call.input());
      output.holdToWrite(call.output());
      session.submit(call);
    } finally {
      session.leave(call);
    }
  }

  /** A line for people: the rank, the transports of its links so far, and its kernels. */
  public String describe() {
    return session.describe();
  }

  /**
   * Fails the communicator on every rank: calls in progress and later ones throw, naming this rank
   * and the cause. It must still be closed.
   */
  public void abort(Throwable cause) {
    session.abort(cause);
  }

  /**
   * Frees everything. It waits for no other rank, and those may finish their last call. Every rank
   * must close, for one that just exits counts as dead. Closing during a call aborts it.
   */
  @Override
  public void close() {
    session.close();
  }
}
