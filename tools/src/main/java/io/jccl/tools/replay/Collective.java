package io.jccl.tools.replay;

import static java.util.Objects.requireNonNull;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.schedule.Operator;
import io.jccl.tools.replay.ReplayBuffers.BufferSpec;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** One rank's recorded call of an {@link Operator}. */
final class Collective implements Call {
  private static final String IN_PLACE = "inplace";

  final Operator operator;
  final int root;
  final Ranges input;
  final Ranges output;

  private final @Nullable ReduceOp op;
  private final long[][] matrix;
  private final List<BufferSpec> bufferSpecs;
  private final String signature;

  /**
   * For a call in place, this is the element of the longer buffer at which the shorter one begins.
   */
  private final long ownOffset;

  Collective(Operator operator, Fields fields, int rank, int size) {
    this.operator = operator;
    ElementType type = fields.choice("type", List.of(ElementType.values()));
    op = operator.reduces() ? fields.choice("op", List.of(ReduceOp.values())) : null;
    root = operator.hasRoot() ? fields.integer("root", 0, size - 1) : 0;
    matrix = operator == Operator.ALL_TO_ALL_VC ? matrix(fields, size) : new long[0][];
    String amount;
    switch (operator) {
      case REDUCE_SCATTER_V -> {
        input = Ranges.listed(fields, "input", size);
        output = Ranges.whole(input.counts[rank]);
        ownOffset = input.offsets[rank];
        amount = type + " in counts " + StringUtils.join(input.counts, ',');
      }
      case ALL_GATHER_V -> {
        output = Ranges.listed(fields, "output", size);
        input = Ranges.whole(output.counts[rank]);
        ownOffset = output.offsets[rank];
        amount = type + " in counts " + StringUtils.join(output.counts, ',');
      }
      case ALL_TO_ALL_V -> {
        input = Ranges.listed(fields, "input", size);
        output = Ranges.listed(fields, "output", size);
        ownOffset = 0;
        amount = type.toString();
      }
      case ALL_TO_ALL_VC -> {
        input = Ranges.packed(matrix[rank]);
        output = Ranges.packed(Arrays.stream(matrix).mapToLong(row -> row[rank]).toArray());
        ownOffset = 0;
        amount = type + " in counts " + fields.find("counts").orElseThrow();
      }
      default -> {
        long count = fields.count("count");
        input = Ranges.whole(count * operator.input(rank, size, root).count());
        output = Ranges.whole(count * operator.output(rank, size, root).count());
        ownOffset = operator.hasOneShare() ? 0 : rank * count;
        amount = count + " " + type;
      }
    }
    bufferSpecs =
        bufferSpecs(fields, type, operator.runsInPlace() && (!operator.hasRoot() || rank == root));
    signature =
        "%s%s of %s%s"
            .formatted(
                operator,
                op == null ? "" : "(" + op + ")",
                amount,
                operator.hasRoot() ? " with root " + root : "");
  }

  private static long[][] matrix(Fields fields, int size) {
    long[] counts = fields.counts("counts", (long) size * size);
    long[][] rows = new long[size][];
    Arrays.setAll(rows, row -> Arrays.copyOfRange(counts, row * size, (row + 1) * size));
    return rows;
  }

  private List<BufferSpec> bufferSpecs(Fields fields, ElementType type, boolean mayBeInPlace) {
    String memory = fields.choice("input", BufferSpec.MEMORIES);
    if (mayBeInPlace && fields.find("output").filter(IN_PLACE::equals).isPresent()) {
      return List.of(BufferSpec.of(type, Math.max(input.length(), output.length()), memory));
    }
    return List.of(
        BufferSpec.of(type, input.length(), memory),
        BufferSpec.of(type, output.length(), fields.choice("output", BufferSpec.MEMORIES)));
  }

  @Override
  public List<BufferSpec> bufferSpecs() {
    return bufferSpecs;
  }

  @Override
  public void make(Communicator comm, List<Buffer> buffers) {
    boolean inPlace = buffers.size() == 1;
    Buffer from = inPlace ? ownPart(buffers.get(0), input) : buffers.get(0);
    Buffer to = inPlace ? ownPart(buffers.get(0), output) : buffers.get(1);
    switch (operator) {
      case ALL_REDUCE -> comm.allReduce(from, to, requireNonNull(op));
      case REDUCE_SCATTER -> comm.reduceScatter(from, to, requireNonNull(op));
      case ALL_GATHER -> comm.allGather(from, to);
      case BROADCAST -> comm.broadcast(from, to, root);
      case REDUCE -> comm.reduce(from, to, requireNonNull(op), root);
      case SCATTER -> comm.scatter(from, to, root);
      case GATHER -> comm.gather(from, to, root);
      case REDUCE_SCATTER_V ->
          comm.reduceScatterV(from, input.counts, input.offsets, to, requireNonNull(op));
      case ALL_GATHER_V -> comm.allGatherV(from, to, output.counts, output.offsets);
      case ALL_TO_ALL -> comm.allToAll(from, to);
      case ALL_TO_ALL_V ->
          comm.allToAllV(from, input.counts, input.offsets, to, output.counts, output.offsets);
      case ALL_TO_ALL_VC -> comm.allToAllVC(from, to, matrix);
    }
  }

  private Buffer ownPart(Buffer whole, Ranges side) {
    return side.length() == whole.count() ? whole : whole.slice(ownOffset, side.length());
  }

  @Override
  public Object signature() {
    return signature;
  }

  @Override
  public String toString() {
    return StringUtils.abbreviateMiddle(signature, "...", 160);
  }
}
