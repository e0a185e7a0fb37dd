package io.jccl.tools.campaign;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** One call of a job, drawn from the job's seed. Its data differs by call, rank and index. */
record SeededCall(
    int number,
    CallType operator,
    int count,
    ReduceOp op,
    int root,
    boolean floats,
    boolean ordinaryMemory) {

  enum CallType {
    ALL_REDUCE,
    REDUCE_SCATTER,
    REDUCE,
    BROADCAST,
    GATHER,
    SCATTER,
    ALL_GATHER,
    ALL_TO_ALL,
    SHIFT
  }

  /** Says that a call returned normally, but with a wrong result. */
  static final class WrongResult extends RuntimeException {
    WrongResult(SeededCall call, int index) {
      super("a wrong result at index " + index + " of " + call);
    }
  }

  /** A third of the jobs have many large calls on ordinary native memory, which peers then read. */
  static boolean favoursKernelCopies(long seed) {
    return Math.floorMod(seed, 3) == 0;
  }

  static SeededCall of(long seed, int number, int size) {
    boolean ordinary = favoursKernelCopies(seed);
    var random = new SplittableRandom(seed * 1_000_003 + number);
    return new SeededCall(
        number,
        CallType.values()[random.nextInt(CallType.values().length)],
        random.nextInt(
            1,
            2
                << (random.nextInt(ordinary ? 2 : 6) == 0
                    ? random.nextInt(ordinary ? 15 : 13, 18)
                    : random.nextInt(13))),
        random.nextBoolean() ? ReduceOp.SUM : ReduceOp.MAX,
        random.nextInt(size),
        false,
        ordinary);
  }

  /** Returns the same call with its operator or one argument changed. */
  SeededCall differing(long seed, int size) {
    boolean reduces = operator.ordinal() <= CallType.REDUCE.ordinal();
    boolean rooted =
        operator.compareTo(CallType.REDUCE) >= 0 && operator.compareTo(CallType.SCATTER) <= 0;
    int choice = new SplittableRandom(seed).nextInt(8);
    if (operator != CallType.SHIFT && choice == 0) {
      CallType other = CallType.values()[(operator.ordinal() + 1) % CallType.SHIFT.ordinal()];
      return new SeededCall(number, other, count, op, root, false, ordinaryMemory);
    }
    if (reduces && choice <= 2) {
      return new SeededCall(number, operator, count, ReduceOp.MIN, root, false, ordinaryMemory);
    }
    if (rooted && choice <= 5) {
      return new SeededCall(number, operator, count, op, (root + 1) % size, false, ordinaryMemory);
    }
    int otherCount = choice == 6 ? count : choice == 7 ? count + 1 : count + 100_000;
    return new SeededCall(number, operator, otherCount, op, root, choice == 6, ordinaryMemory);
  }

  /** The values are so small that their bits, read as floats, add up exactly too. */
  private int value(int rank, int index) {
    return (number * 7919 + rank * 104_729 + index * 31) % 65_521;
  }

  private int reduced(int size, int index) {
    int result = value(0, index);
    for (int rank = 1; rank < size; rank++) {
      int next = value(rank, index);
      result =
          op == ReduceOp.SUM
              ? result + next
              : op == ReduceOp.MAX ? Math.max(result, next) : Math.min(result, next);
    }
    return result;
  }

  void run(Communicator comm) {
    int size = comm.size();
    int rank = comm.rank();
    IntUnaryOperator expected = expected(rank, size);
    int[] input = IntStream.range(0, count * inputParts(size)).map(i -> value(rank, i)).toArray();
    int[] output = new int[count * outputParts(size)];
    if (number % (ordinaryMemory ? 8 : 2) == 0 && !floats) {
      start(comm, Buffer.of(input), Buffer.of(output));
    } else {
      ElementType type = floats ? ElementType.FLOAT32 : ElementType.INT32;
      boolean inPlace = operator == CallType.ALL_REDUCE && root % 2 == 0;
      try (Buffer from = allocate(comm, input.length);
          Buffer to = inPlace ? from : allocate(comm, output.length)) {
        Buffer.of(input).copyTo(from);
        start(comm, from.as(type), to.as(type));
        to.copyTo(Buffer.of(output));
      }
    }
    boolean getsNothing =
        rank != root && (operator == CallType.REDUCE || operator == CallType.GATHER);
    for (int i = 0; i < output.length && !getsNothing; i++) {
      if (output[i] != expected.applyAsInt(i)) {
        throw new WrongResult(this, i);
      }
    }
  }

  private Buffer allocate(Communicator comm, int length) {
    return ordinaryMemory || number % 6 == 1
        ? Buffer.allocate(ElementType.INT32, length)
        : comm.allocate(ElementType.INT32, length);
  }

  private int inputParts(int size) {
    return switch (operator) {
      case REDUCE_SCATTER, SCATTER, ALL_TO_ALL -> size;
      default -> 1;
    };
  }

  private int outputParts(int size) {
    return switch (operator) {
      case GATHER, ALL_GATHER, ALL_TO_ALL -> size;
      default -> 1;
    };
  }

  private IntUnaryOperator expected(int rank, int size) {
    return switch (operator) {
      case ALL_REDUCE, REDUCE -> i -> reduced(size, i);
      case REDUCE_SCATTER -> i -> reduced(size, rank * count + i);
      case BROADCAST -> i -> value(root, i);
      case SCATTER -> i -> value(root, rank * count + i);
      case GATHER, ALL_GATHER -> i -> value(i / count, i % count);
      case ALL_TO_ALL -> i -> value(i / count, rank * count + i % count);
      case SHIFT -> i -> value((rank + size - 1) % size, i);
    };
  }

  private void start(Communicator comm, Buffer input, Buffer output) {
    Runnable call = () -> make(comm, input, output);
    if (number % 5 == 4) {
      comm.async(call).await();
    } else {
      comm.group(call);
    }
  }

  private void make(Communicator comm, Buffer input, Buffer output) {
    switch (operator) {
      case ALL_REDUCE -> comm.allReduce(input, output, op);
      case REDUCE_SCATTER -> comm.reduceScatter(input, output, op);
      case REDUCE -> comm.reduce(input, output, op, root);
      case BROADCAST -> comm.broadcast(input, output, root);
      case GATHER -> comm.gather(input, output, root);
      case SCATTER -> comm.scatter(input, output, root);
      case ALL_GATHER -> comm.allGather(input, output);
      case ALL_TO_ALL -> comm.allToAll(input, output);
      case SHIFT -> {
        comm.send(input, (comm.rank() + 1) % comm.size());
        comm.receive(output, (comm.rank() + comm.size() - 1) % comm.size());
      }
    }
  }
}
