package io.jccl.internal.tuner;

import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import java.util.List;

/**
 * Decides which candidate runs a call. Thread-safe.
 *
 * <p>Normally that is the cheapest candidate by the measured costs. But the algorithm of a
 * reduction sets the order of its additions, and so the bits of the result, which must not depend
 * on the noise of a measurement. So a reduction is priced with the {@link NominalCosts}.
 */
public final class AlgorithmSelector {
  /** Prices within this ratio of the lowest are a tie. */
  private static final double TIE = 1.05;

  private final int ranks;
  private final Tuner measured;
  private final Tuner nominal;

  /** This tuner breaks ties. It has the default costs, so its order is the same on any hardware. */
  private final Tuner fixed;

  /**
   * @param nominal what {@link NominalCosts} makes of the measured costs
   */
  public AlgorithmSelector(
      Layout layout, CostParameters measured, CostParameters nominal, Settings settings) {
    this.ranks = layout.ranks();
    this.measured = new Tuner(layout, measured, settings);
    this.nominal = new Tuner(layout, nominal, settings);
    boolean differs = Tuner.usesMeasurements(settings) && !nominal.equals(CostParameters.DEFAULT);
    this.fixed = differs ? new Tuner(layout, CostParameters.DEFAULT, settings) : this.nominal;
  }

  /** Chooses for a call. {@link Tuner#estimates} says how to count the bytes. */
  public Estimate choose(Operator operator, long bytes, FoldLimit folds) {
    // The measured costs may decide if the order of additions cannot vary, as with two ranks. They
    // may also pick CollNet, which keeps no fixed order anyway.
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
