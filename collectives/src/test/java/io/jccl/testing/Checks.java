package io.jccl.testing;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.util.List;
import java.util.Random;
import java.util.function.LongFunction;

/** Runs each operator once on one rank, and holds its result to the {@link Reference}. */
public final class Checks {
  private final Communicator comm;
  private final ElementType type;
  private final Reference reference;
  private final int rank;
  private final int size;

  private final LongFunction<Buffer> memory;

  /** The seed differs by rank, so that ranks mix kinds of memory. */
  public Checks(Communicator comm, ElementType type) {
    this(comm, type, anyMemory(comm, type, new Random(comm.rank() * 31L + type.ordinal())));
  }

  private static LongFunction<Buffer> anyMemory(
      Communicator comm, ElementType type, Random random) {
    return count -> MemoryKind.any(comm, random.nextInt(1 << 20), type, count);
  }

  public Checks(Communicator comm, ElementType type, LongFunction<Buffer> memory) {
    this.comm = comm;
    this.type = type;
    this.reference = new Reference(type, comm.size());
    this.rank = comm.rank();
    this.size = comm.size();
    this.memory = memory;
  }

  /** Every operator, and a ring of messages, on types of three widths. */
  public static void assorted(Communicator comm, int... counts) {
    for (ElementType type : List.of(ElementType.UINT8, ElementType.FLOAT16, ElementType.INT64)) {
      Checks checks = new Checks(comm, type);
      for (int count : counts) {
        checks.reductions(count, ReduceOp.SUM, count % comm.size(), count % 2 == 0);
        checks.copies(count, 1, count % 2 != 0);
        checks.shift(count);
      }
    }
  }

  public void shift(long count) {
    int previous = (rank + size - 1) % size;
    try (Buffer input = input(count);
        Buffer output = blank(count)) {
      comm.group(
          () -> {
            comm.send(input, (rank + 1) % size);
            comm.receive(output, previous);
          });
      reference.assertCopied(output, previous, 0);
    }
  }

  public void reductions(long count, ReduceOp op, int root, boolean inPlace) {
    allReduce(count, op, inPlace);
    reduceScatter(count, op, inPlace);
    reduce(count, op, root, inPlace);
    new UnevenChecks(comm, type, count).reduceScatterV(op, inPlace);
  }

  public void copies(long count, int root, boolean inPlace) {
    allGather(count, inPlace);
    broadcast(count, root, inPlace);
    scatter(count, root, inPlace);
    gather(count, root, inPlace);
    allToAll(count);
    UnevenChecks uneven = new UnevenChecks(comm, type, count);
    uneven.allGatherV(inPlace);
    uneven.allToAllV();
    uneven.allToAllVC();
  }

  public void allReduce(long count, ReduceOp op, boolean inPlace) {
    try (Buffer input = input(count);
        Buffer output = inPlace ? input : blank(count)) {
      comm.allReduce(input, output, op);
      reference.assertReduced(output, op, 0);
      assertUntouched(input, inPlace);
    }
  }

  public void reduceScatter(long count, ReduceOp op, boolean inPlace) {
    try (Buffer input = input(count * size);
        Buffer output = inPlace ? input.slice(rank * count, count) : blank(count)) {
      comm.reduceScatter(input, output, op);
      reference.assertReduced(output, op, rank * count);
      assertUntouched(input, inPlace);
    }
  }

  private void allGather(long count, boolean inPlace) {
    try (Buffer output = blank(count * size);
        Buffer input = inPlace ? output.slice(rank * count, count) : blank(count)) {
      reference.fillInput(input, rank);
      comm.allGather(input, output);
      for (int from = 0; from < size; from++) {
        reference.assertCopied(output.slice(from * count, count), from, 0);
      }
    }
  }

  private void broadcast(long count, int root, boolean inPlace) {
    try (Buffer input = input(count);
        Buffer output = inPlace ? input : blank(count)) {
      comm.broadcast(input, output, root);
      reference.assertCopied(output, root, 0);
      assertUntouched(input, inPlace);
    }
  }

  private void reduce(long count, ReduceOp op, int root, boolean inPlace) {
    try (Buffer input = input(count);
        Buffer output = rank != root ? null : inPlace ? input : blank(count)) {
      comm.reduce(input, output, op, root);
      if (rank == root) {
        reference.assertReduced(output, op, 0);
      }
      assertUntouched(input, inPlace && rank == root);
    }
  }

  private void scatter(long count, int root, boolean inPlace) {
    try (Buffer input = rank == root ? input(count * size) : null;
        Buffer output = inPlace && rank == root ? input.slice(rank * count, count) : blank(count)) {
      comm.scatter(input, output, root);
      reference.assertCopied(output, root, rank * count);
    }
  }

  private void gather(long count, int root, boolean inPlace) {
    try (Buffer output = rank == root ? blank(count * size) : null;
        Buffer input = inPlace && rank == root ? output.slice(rank * count, count) : blank(count)) {
      reference.fillInput(input, rank);
      comm.gather(input, output, root);
      for (int from = 0; rank == root && from < size; from++) {
        reference.assertCopied(output.slice(from * count, count), from, 0);
      }
    }
  }

  public void allToAll(long count) {
    try (Buffer input = input(count * size);
        Buffer output = blank(count * size)) {
      comm.allToAll(input, output);
      for (int from = 0; from < size; from++) {
        reference.assertCopied(output.slice(from * count, count), from, rank * count);
      }
    }
  }

  private void assertUntouched(Buffer input, boolean inPlace) {
    if (!inPlace) {
      reference.assertCopied(input, rank, 0);
    }
  }

  private Buffer input(long count) {
    Buffer buffer = blank(count);
    reference.fillInput(buffer, rank);
    return buffer;
  }

  private Buffer blank(long count) {
    return memory.apply(count);
  }
}
