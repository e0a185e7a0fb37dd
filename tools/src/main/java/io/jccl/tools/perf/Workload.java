package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;

/**
 * An operator as {@code jccl perf} runs it: its buffers, its call, and where its output is from.
 */
enum Workload {
  ALLREDUCE(Shape.ONE, Shape.ONE),
  REDUCESCATTER(Shape.PER_RANK, Shape.ONE),
  ALLGATHER(Shape.ONE, Shape.PER_RANK),
  BROADCAST(Shape.ONE, Shape.ONE);

  /** How many parts of the call's count a buffer holds. */
  enum Shape {
    ONE,
    PER_RANK;

    int parts(int ranks) {
      return this == ONE ? 1 : ranks;
    }
  }

  /** A part of an output is this part of this rank's input, or of all ranks' inputs reduced. */
  record Origin(int rank, int part) {
    static final int ALL_RANKS = -1;
  }

  final Shape input;
  final Shape output;

  Workload(Shape input, Shape output) {
    this.input = input;
    this.output = output;
  }

  boolean reduces() {
    return this == ALLREDUCE || this == REDUCESCATTER;
  }

  boolean hasRoot() {
    return this == BROADCAST;
  }

  /** The parts of the larger buffer, whose size is the one that is asked for and printed. */
  int parts(int ranks) {
    return Math.max(input.parts(ranks), output.parts(ranks));
  }

  /** Turns bytes per second into what the busiest link must carry, as nccl-tests does. */
  double busFactor(int ranks) {
    double others = (ranks - 1.0) / ranks;
    return switch (this) {
      case ALLREDUCE -> 2 * others;
      case REDUCESCATTER, ALLGATHER -> others;
      case BROADCAST -> 1;
    };
  }

  void call(Communicator comm, Buffer in, Buffer out, ReduceOp op, int root) {
    switch (this) {
      case ALLREDUCE -> comm.allReduce(in, out, op);
      case REDUCESCATTER -> comm.reduceScatter(in, out, op);
      case ALLGATHER -> comm.allGather(in, out);
      case BROADCAST -> comm.broadcast(in, out, root);
    }
  }

  Origin originOf(int part, int rank, int root) {
    return switch (this) {
      case ALLREDUCE -> new Origin(Origin.ALL_RANKS, 0);
      case REDUCESCATTER -> new Origin(Origin.ALL_RANKS, rank);
      case ALLGATHER -> new Origin(part, 0);
      case BROADCAST -> new Origin(root, 0);
    };
  }
}
