package io.jccl.internal.tuner;

import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import java.util.List;

/**
 * Decides which candidate runs. That is the cheapest by the measured figures, unless the choice
 * shows in the result: the algorithm of a reduction sets the order of its additions, and so its
 * bits, which must not follow the noise of a measurement. Thread-safe.
 */
public final class AlgorithmSelector {
  /** Prices within this ratio of the lowest are a tie. */
  private static final double TIE = 1.05;

  private final int ranks;
  private final Tuner measured;
  private final Tuner nominal;

  /** Its prices order the candidates of a tie, and are the same on any hardware. */
  private final Tuner fixed;

  /** {@code nominal} are the {@link NominalFigures} of the measured ones. */
  public AlgorithmSelector(Layout layout, Figures measured, Figures nominal, Settings settings) {
    this.ranks = layout.ranks();
    this.measured = new Tuner(layout, measured, settings);
    this.nominal = new Tuner(layout, nominal, settings);
    boolean differs = Tuner.usesMeasurements(settings) && !nominal.equals(Figures.DEFAULT);
    this.fixed = differs ? new Tuner(layout, Figures.DEFAULT, settings) : this.nominal;
  }

  /** The bytes are as for {@link Tuner#choose}. */
  public Estimate choose(Operator operator, long bytes, FoldLimit folds) {
    // Two values have only one sum, and CollNet keeps no order of additions anyway.
    boolean orderMatters = operator.reduces() && ranks > 2;
    if (!orderMatters || measured.hasCollNet()) {
      Estimate cheapest = measured.estimates(operator, bytes, folds).get(0);
      if (!orderMatters || cheapest.choice().usesCollNet()) {
        return cheapest;
      }
    }
    List<Estimate> estimates = nominal.estimates(operator, bytes, folds);
    double limit = TIE * estimates.get(0).nanos();
    List<Estimate> tied = estimates.stream().filter(one -> one.nanos() <= limit).toList();
    if (tied.size() == 1) {
      return tied.get(0);
    }
    return fixed.estimates(operator, bytes, folds).stream()
        .map(inOrder -> inOrder.choice().describe())
        .flatMap(name -> tied.stream().filter(one -> one.choice().describe().equals(name)))
        .findFirst()
        .orElseThrow();
  }

  /** See {@link Tuner#warnings}. */
  public List<String> warnings() {
    return measured.warnings();
  }
}
