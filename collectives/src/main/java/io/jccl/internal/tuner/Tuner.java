package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.Catalogue;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Picks the cheapest way to run a call. It never sees which rank asks, so all choose alike. */
public final class Tuner {
  private final Layout layout;
  private final CostModel costModel;

  @SuppressWarnings("UnusedVariable")
  public Tuner(Layout layout, Figures figures, Settings settings) {
    this.layout = layout;
    this.costModel = new CostModel(layout, figures);
  }

  /** All ways to run an operator. */
  public List<Choice> candidates(Operator operator) {
    return Arrays.stream(Catalogue.values())
        .<Choice>map(algorithm -> new Flat(algorithm, operator, layout.ranks()))
        .toList();
  }

  /** The cheapest candidate when all of the operator's shares together have this many bytes. */
  public Choice choose(Operator operator, long bytes) {
    return candidates(operator).stream()
        .min(Comparator.comparingDouble(choice -> costModel.nanos(choice.schedule(0, 0), bytes)))
        .orElseThrow();
  }

  private record Flat(Catalogue algorithm, Operator operator, int ranks) implements Choice {
    @Override
    public Schedule schedule(int rank, int root) {
      return algorithm.schedule(operator, rank, ranks, root);
    }

    @Override
    public String describe() {
      return algorithm.toString();
    }
  }
}
