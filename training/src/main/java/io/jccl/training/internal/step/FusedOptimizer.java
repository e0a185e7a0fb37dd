package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.presets.HostKernels;
import io.jccl.presets.UpdateKernels;
import io.jccl.training.internal.model.Parameter;
import io.jccl.training.internal.model.ParameterRange;
import io.jccl.training.internal.model.UpdateRule;
import io.jccl.training.internal.model.UpdateRule.Clipping;
import io.jccl.training.internal.model.UpdateRule.Formula;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Updates ranges of the weights by their {@link UpdateRule}s in native kernels. One pass sums the
 * gradients, applies the rules and writes the weights; clipping by norm takes a pass before that.
 *
 * <p>The ranges come in numbered groups, and are cut into <i>chunks</i>, which the threads take one
 * at a time. The chunks do not depend on the number of threads, and so neither does any bit.
 */
public final class FusedOptimizer {
  private static final long CHUNK_LENGTH = 1 << 16;

  /**
   * A range with its rule and its state.
   *
   * @param state the address of the range's first plane
   * @param planeBytes the distance from there to the next plane
   */
  record RuledRange(ParameterRange range, UpdateRule rule, long state, long planeBytes) {}

  /**
   * The addresses of the model's flat arrays.
   *
   * @param gradients gives, for a group of ranges, the gradients that are to be summed, by rank
   * @param ownGradient the one of them that this rank may overwrite in its ranges
   * @param weights this rank's weights, and then those of the peers
   * @param copies gives, for a group, how many of the weights get the result. With 0 the update
   *     replaces the gradient
   */
  record Operands(
      ElementType type,
      IntFunction<long[]> gradients,
      long ownGradient,
      long[] weights,
      IntUnaryOperator copies) {
    static Operands local(Buffer weights, Buffer gradient, int copies) {
      long own = gradient.address();
      return new Operands(
          weights.type(),
          group -> new long[] {own},
          own,
          new long[] {weights.address()},
          group -> copies);
    }
  }

  /** A part of one range. {@code range} is that range's index in its group. */
  private record Chunk(int range, long start, long length) {}

  private record Group(List<RuledRange> ranges, List<Chunk> chunks, long[] gradients, int copies) {}

  private final int instructionSet = HostKernels.bestInstructionSet();
  private final Operands operands;
  private final int threads;
  private final List<Group> groups;

  /** The key is the index at which a sparse table begins. */
  private final Map<Long, RowUpdate> rowUpdates = new HashMap<>();

  /**
   * These are the whole model's values of {@link Clipping#group}, in the order of {@link
   * #squaredNorms}.
   */
  private final int[] normGroups;

  private final double[] squaredNorms;
  private int rows;

  /**
   * {@code rules} has those of all parameters, even of those of which this rank has no range, so
   * that all ranks number the norms alike.
   */
  FusedOptimizer(
      List<List<RuledRange>> ranges,
      List<UpdateRule> rules,
      Operands operands,
      List<SparseGradient> tables,
      int threads) {
    UpdateKernels.requireLoaded();
    this.operands = operands;
    this.threads = threads;
    groups =
        IntStream.range(0, ranges.size())
            .mapToObj(
                i ->
                    new Group(
                        ranges.get(i),
                        chunksOf(ranges.get(i)),
                        operands.gradients.apply(i),
                        operands.copies.applyAsInt(i)))
            .toList();
    normGroups =
        rules.stream()
            .map(UpdateRule::clipping)
            .filter(Clipping::needsNorm)
            .mapToInt(Clipping::group)
            .distinct()
            .sorted()
            .toArray();
    squaredNorms = new double[normGroups.length];
    for (RuledRange each : ranges.stream().flatMap(List::stream).toList()) {
      for (SparseGradient table : tables) {
        if (table.table().start() == each.range.start() && each.range.length() > 0) {
          rowUpdates.put(each.range.start(), new RowUpdate(table, each, operands, threads));
        }
      }
    }
  }

  /**
   * Returns an optimizer for {@link #step}, which changes no weight. It replaces the gradient by
   * the update, for a framework that subtracts that itself. The caller keeps the memory alive.
   *
   * @param state the whole state, in the layout that the parameters give
   */
  public static FusedOptimizer leavingUpdates(
      List<? extends Parameter> parameters,
      List<UpdateRule> rules,
      Buffer weights,
      Buffer gradient,
      @Nullable Buffer state,
      int threads) {
    return new FusedOptimizer(
        List.of(wholeRanges(parameters, rules, state)),
        rules,
        Operands.local(weights, gradient, 0),
        List.of(),
        threads);
  }

  /** Returns all parameters as ranges, on a state in the layout that the parameters give. */
  static List<RuledRange> wholeRanges(
      List<? extends Parameter> parameters, List<UpdateRule> rules, @Nullable Buffer state) {
    List<RuledRange> ranges = new ArrayList<>();
    long address = state == null ? 0 : state.address();
    long width = state == null ? 0 : state.type().bytes();
    for (int i = 0; i < parameters.size(); i++) {
      Parameter each = parameters.get(i);
      ranges.add(
          new RuledRange(
              new ParameterRange(each, each.start(), each.end()),
              rules.get(i),
              address + each.stateStart() * width,
              each.planeStride() * width));
    }
    return ranges;
  }

  private static List<Chunk> chunksOf(List<RuledRange> ranges) {
    List<Chunk> chunks = new ArrayList<>();
    for (int i = 0; i < ranges.size(); i++) {
      ParameterRange range = ranges.get(i).range();
      Formula formula = ranges.get(i).rule().formula();
      if (formula.planes() > range.parameter().statePlanes()) {
        throw new IllegalArgumentException(
            range.parameter() + " has too few planes for " + formula);
      }
      for (long at = range.start();
          formula != Formula.FROZEN && at < range.end();
          at += CHUNK_LENGTH) {
        chunks.add(new Chunk(i, at, Math.min(CHUNK_LENGTH, range.end() - at)));
      }
    }
    return chunks;
  }

  /**
   * Takes a whole step, for an optimizer that has all parameters.
   *
   * @param rows the rows that the gradient is the sum of
   * @param step the steps that the model has finished, as {@code epoch} is the epochs
   */
  public void step(int rows, int step, int epoch) {
    IntStream.range(0, groups.size()).forEach(group -> prepare(group, rows));
    IntStream.range(0, groups.size()).forEach(group -> update(group, step, epoch));
    endStep();
  }

  /**
   * Adds the squares of one group of ranges to the norms by which they are clipped. For such ranges
   * it also writes the sum of the ranks' gradients into this rank's gradient.
   */
  void prepare(int index, int rowsOfStep) {
    rows = rowsOfStep;
    if (squaredNorms.length == 0) {
      return;
    }
    Group group = groups.get(index);
    double[] squares = new double[group.chunks.size()];
    inParallel(squares.length, i -> squares[i] = sum(group, group.chunks.get(i)));
    for (int i = 0; i < squares.length; i++) {
      UpdateRule rule = group.ranges.get(group.chunks.get(i).range).rule;
      if (rule.clipping().needsNorm()) {
        squaredNorms[normOf(rule)] += squares[i] * averaging(rule) * averaging(rule);
      }
    }
  }

  private double sum(Group group, Chunk chunk) {
    return group.ranges.get(chunk.range).rule.clipping().needsNorm()
        ? UpdateKernels.sumOfSquares(
            instructionSet,
            operands.type.ordinal(),
            group.gradients,
            group.gradients.length,
            chunk.start,
            chunk.length,
            operands.ownGradient)
        : 0;
  }

  private double averaging(UpdateRule rule) {
    return rule.averaged() ? 1.0 / rows : 1;
  }

  private int normOf(UpdateRule rule) {
    return Arrays.binarySearch(normGroups, rule.clipping().group());
  }

  /** Returns the sums of squares that {@link #update} reads, for the caller to sum in place. */
  double[] squaredNorms() {
    return squaredNorms;
  }

  /**
   * Updates the group with this index. Under clipping by norm, all groups must have been prepared.
   */
  void update(int index, int step, int epoch) {
    Group group = groups.get(index);
    // The schedules are the user's code, so only the calling thread runs them.
    KernelCall[] calls = new KernelCall[group.ranges.size()];
    for (Chunk chunk : group.chunks) {
      if (calls[chunk.range] == null) {
        UpdateRule rule = group.ranges.get(chunk.range).rule;
        double norm = rule.clipping().needsNorm() ? Math.sqrt(squaredNorms[normOf(rule)]) : 0;
        calls[chunk.range] =
            new KernelCall(rule, step, epoch, averaging(rule) * rule.clipping().factor(norm));
      }
    }
    boolean[] isDone = new boolean[calls.length];
    for (int i = 0; i < calls.length; i++) {
      RowUpdate byRow = rowUpdates.get(group.ranges.get(i).range.start());
      isDone[i] = byRow != null && calls[i] != null && byRow.tryApply(calls[i]);
    }
    List<Chunk> left = group.chunks.stream().filter(chunk -> !isDone[chunk.range]).toList();
    inParallel(left.size(), i -> update(left.get(i), group, calls[left.get(i).range]));
  }

  private void update(Chunk chunk, Group group, KernelCall call) {
    RuledRange range = group.ranges.get(chunk.range);
    long[] gradients =
        range.rule.clipping().needsNorm() ? new long[] {operands.ownGradient} : group.gradients;
    long firstPlane = range.state + (chunk.start - range.range.start()) * operands.type.bytes();
    UpdateKernels.update(
        instructionSet,
        operands.type.ordinal(),
        call.kernel.ordinal(),
        call.coefficients,
        gradients,
        gradients.length,
        operands.weights,
        group.copies,
        chunk.start,
        chunk.length,
        firstPlane,
        range.rule.formula().planes() == 2 ? firstPlane + range.planeBytes : firstPlane);
  }

  void endStep() {
    Arrays.fill(squaredNorms, 0);
  }

  /** Returns only when no thread is at work any more, since the caller may then free the memory. */
  private void inParallel(int count, IntConsumer work) {
    var next = new AtomicInteger();
    Runnable worker =
        () -> {
          for (int i = next.getAndIncrement(); i < count; i = next.getAndIncrement()) {
            work.accept(i);
          }
        };
    List<ForkJoinTask<?>> helpers = new ArrayList<>();
    try {
      while (helpers.size() < Math.min(threads, count) - 1) {
        helpers.add(0, ForkJoinTask.adapt(worker).fork());
      }
      worker.run();
    } finally {
      // Joining the latest first lets this thread take back those that a busy pool has not begun.
      helpers.forEach(ForkJoinTask::quietlyJoin);
    }
    helpers.forEach(ForkJoinTask::join);
  }
}
