package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import java.util.Arrays;
import java.util.Collections;
import java.util.Locale;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * An operator as {@code jccl perf} runs it: the sizes of its buffers, its call, and the input that
 * each part of its output comes from. A <em>part</em> is as many elements as the call's count. The
 * operators that take a count for each rank, whose names end in V or VC, get equal counts, so that
 * they compare with the plain ones.
 */
enum Workload {
  ALLREDUCE(Shape.ONE, Shape.ONE),
  REDUCESCATTER(Shape.PER_RANK, Shape.ONE),
  ALLGATHER(Shape.ONE, Shape.PER_RANK),
  BROADCAST(Shape.ONE, Shape.ONE),
  REDUCE(Shape.ONE, Shape.ONE),
  SCATTER(Shape.PER_RANK, Shape.ONE),
  GATHER(Shape.ONE, Shape.PER_RANK),
  ALLTOALL(Shape.PER_RANK, Shape.PER_RANK),
  /** Each rank sends to the next and receives from the one before. */
  SENDRECV(Shape.ONE, Shape.ONE),
  REDUCESCATTERV(Shape.PER_RANK, Shape.ONE),
  ALLGATHERV(Shape.ONE, Shape.PER_RANK),
  ALLTOALLV(Shape.PER_RANK, Shape.PER_RANK),
  ALLTOALLVC(Shape.PER_RANK, Shape.PER_RANK);

  /** Says how many parts a buffer holds. */
  enum Shape {
    ONE,
    PER_RANK;

    int parts(int ranks) {
      return this == ONE ? 1 : ranks;
    }
  }

  /** Names one part of one rank's input, or of the reduction of all ranks' inputs. */
  record InputPart(int rank, int part) {
    static final int ALL_RANKS = -1;
  }

  final Shape input;
  final Shape output;

  Workload(Shape input, Shape output) {
    this.input = input;
    this.output = output;
  }

  boolean reduces() {
    return this == ALLREDUCE || this == REDUCE || this == REDUCESCATTER || this == REDUCESCATTERV;
  }

  boolean hasRoot() {
    return this == BROADCAST || this == REDUCE || this == SCATTER || this == GATHER;
  }

  boolean runsInPlace() {
    return this != SENDRECV && (input == Shape.ONE || output == Shape.ONE);
  }

  /**
   * Returns the number of parts in the larger of the two buffers. The sizes on the command line and
   * in the results are those of that buffer.
   */
  int parts(int ranks) {
    return Math.max(input.parts(ranks), output.parts(ranks));
  }

  /**
   * Returns the factor that turns algorithm bandwidth into bus bandwidth, which is the rate on the
   * busiest link, as nccl-tests defines them.
   */
  double busFactor(int ranks) {
    double others = (ranks - 1.0) / ranks;
    if (this == ALLREDUCE) {
      return 2 * others;
    }
    return input == Shape.ONE && output == Shape.ONE ? 1 : others;
  }

  /** Returns the call with all its arguments prepared, so that timing it times nothing else. */
  Runnable bind(Communicator comm, Buffer in, Buffer out, ReduceOp op, int root) {
    int ranks = comm.size();
    long count = in.count() / input.parts(ranks);
    long[] counts = new long[ranks];
    Arrays.fill(counts, count);
    long[] offsets = LongStream.range(0, ranks).map(rank -> rank * count).toArray();
    long[][] matrix = Collections.nCopies(ranks, counts).toArray(long[][]::new);
    Runnable shift =
        () -> {
          comm.send(in, (comm.rank() + 1) % ranks);
          comm.receive(out, Math.floorMod(comm.rank() - 1, ranks));
        };
    return switch (this) {
      case ALLREDUCE -> () -> comm.allReduce(in, out, op);
      case REDUCESCATTER -> () -> comm.reduceScatter(in, out, op);
      case ALLGATHER -> () -> comm.allGather(in, out);
      case BROADCAST -> () -> comm.broadcast(in, out, root);
      case REDUCE -> () -> comm.reduce(in, out, op, root);
      case SCATTER -> () -> comm.scatter(in, out, root);
      case GATHER -> () -> comm.gather(in, out, root);
      case ALLTOALL -> () -> comm.allToAll(in, out);
      case SENDRECV -> () -> comm.group(shift);
      case REDUCESCATTERV -> () -> comm.reduceScatterV(in, counts, offsets, out, op);
      case ALLGATHERV -> () -> comm.allGatherV(in, out, counts, offsets);
      case ALLTOALLV -> () -> comm.allToAllV(in, counts, offsets, out, counts, offsets);
      case ALLTOALLVC -> () -> comm.allToAllVC(in, out, matrix);
    };
  }

  /** Returns what a part of this rank's output must equal, or null if the rank gets no output. */
  @Nullable InputPart originOf(int part, int rank, int ranks, int root) {
    return switch (this) {
      case ALLREDUCE -> new InputPart(InputPart.ALL_RANKS, 0);
      case REDUCESCATTER, REDUCESCATTERV -> new InputPart(InputPart.ALL_RANKS, rank);
      case ALLGATHER, ALLGATHERV -> new InputPart(part, 0);
      case BROADCAST -> new InputPart(root, 0);
      case REDUCE -> rank == root ? new InputPart(InputPart.ALL_RANKS, 0) : null;
      case SCATTER -> new InputPart(root, rank);
      case GATHER -> rank == root ? new InputPart(part, 0) : null;
      case ALLTOALL, ALLTOALLV, ALLTOALLVC -> new InputPart(/* rank= */ part, /* part= */ rank);
      case SENDRECV -> new InputPart(Math.floorMod(rank - 1, ranks), 0);
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
