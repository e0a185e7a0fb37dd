package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.model.FlatArrays;
import io.jccl.training.internal.model.Parameter;
import io.jccl.training.internal.model.ParameterRange;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.UpdateRule;
import io.jccl.training.internal.step.FusedOptimizer.Operands;
import io.jccl.training.internal.step.FusedOptimizer.RuledRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The optimizer of a replica that describes its update by rules. It owns the optimizer's state, and
 * runs a {@link FusedOptimizer} on it.
 */
final class RuleOptimizer implements Replica.Optimizer, Replica.ShardOptimizer, AutoCloseable {
  private final Replica replica;
  private final @Nullable Buffer state;
  private final FusedOptimizer fused;

  private RuleOptimizer(
      Replica replica,
      @Nullable Buffer state,
      List<List<RuledRange>> ranges,
      Operands operands,
      List<SparseGradient> tables,
      int threads) {
    this.replica = replica;
    this.state = state;
    try {
      fused = new FusedOptimizer(ranges, replica.updateRules(), operands, tables, threads);
      ranges.forEach(group -> group.forEach(range -> initialise(range, operands.type())));
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  /** Returns the optimizer of all weights. */
  static RuleOptimizer whole(Replica replica, List<SparseGradient> tables, int threads) {
    List<? extends Parameter> all = replica.parameters();
    List<UpdateRule> rules = replica.updateRules();
    long length =
        all.stream().mapToLong(each -> each.statePlanes() * (each.end() - each.start())).sum();
    Buffer state = allocate(replica, length);
    return new RuleOptimizer(
        replica,
        state,
        List.of(FusedOptimizer.wholeRanges(all, rules, state)),
        Operands.local(replica.weights(), replica.gradient(), 1),
        tables,
        threads);
  }

  /** Returns the optimizer of one rank's ranges. */
  static RuleOptimizer sharded(
      Replica replica,
      List<List<ParameterRange>> groups,
      Operands operands,
      List<SparseGradient> tables,
      int threads) {
    List<? extends Parameter> all = replica.parameters();
    List<UpdateRule> rules = replica.updateRules();
    // An empty parameter may start where the next one does, but has no range.
    Map<Long, UpdateRule> ruleByStart =
        IntStream.range(0, all.size())
            .boxed()
            .collect(Collectors.toMap(i -> all.get(i).start(), rules::get, (empty, next) -> next));
    long length =
        groups.stream().flatMap(List::stream).mapToLong(ParameterRange::stateLength).sum();
    Buffer state = allocate(replica, length);
    long address = state == null ? 0 : state.address();
    long width = operands.type().bytes();
    List<List<RuledRange>> ranges = new ArrayList<>();
    for (List<ParameterRange> group : groups) {
      List<RuledRange> ruled = new ArrayList<>();
      for (ParameterRange range : group) {
        UpdateRule rule = Objects.requireNonNull(ruleByStart.get(range.parameter().start()));
        ruled.add(new RuledRange(range, rule, address, range.length() * width));
        address += range.stateLength() * width;
      }
      ranges.add(ruled);
    }
    return new RuleOptimizer(replica, state, ranges, operands, tables, threads);
  }

  private static @Nullable Buffer allocate(Replica replica, long length) {
    ElementType type = replica.weights().type();
    if (!FlatArrays.supports(type)) {
      throw new IllegalArgumentException("Update rules take float32 or float64, and not " + type);
    }
    return length == 0 ? null : Buffer.allocate(type, length);
  }

  private static void initialise(RuledRange each, ElementType type) {
    double value = each.rule().initialState();
    for (int plane = 0; value != 0 && plane < each.range().parameter().statePlanes(); plane++) {
      long address = each.state() + plane * each.planeBytes();
      FlatArrays.fill(Buffer.wrap(address, type, each.range().length()), value);
    }
  }

  @Override
  public @Nullable Buffer state() {
    return state;
  }

  @Override
  public void step(int rows, double loss) {
    fused.step(rows, replica.counts().iterationCount(), replica.counts().epochCount());
    replica.endStep(loss);
  }

  @Override
  public void prepare(int group, int rows) {
    fused.prepare(group, rows);
  }

  @Override
  public double[] squaredNorms() {
    return fused.squaredNorms();
  }

  @Override
  public void update(int group) {
    fused.update(group, replica.counts().iterationCount(), replica.counts().epochCount());
  }

  @Override
  public void endStep(double loss) {
    fused.endStep();
    replica.endStep(loss);
  }

  @Override
  public void close() {
    if (state != null) {
      state.close();
    }
  }
}
