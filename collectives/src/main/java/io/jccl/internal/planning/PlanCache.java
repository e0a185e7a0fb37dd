package io.jccl.internal.planning;

import io.jccl.ReduceOp;
import io.jccl.internal.collnet.CollNetOffer;
import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.Plan;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.log.Log;
import io.jccl.internal.membership.Membership;
import io.jccl.internal.schedule.Averaging;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.AlgorithmSelector;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.CostParameters;
import io.jccl.internal.tuner.Estimate;
import io.jccl.internal.tuner.FoldLimit;
import io.jccl.internal.tuner.WireOptions;
import io.jccl.internal.tuner.WireTuner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the tuner's choice for each operator and size class, and the plans that the choices
 * compile to. After the first call of a kind, finding its plan only indexes arrays.
 */
public final class PlanCache {
  /** There are two size classes for each power of two. */
  private static final int SIZE_CLASSES = 2 * Long.SIZE;

  private static final int OPERATORS = Operator.values().length;

  /**
   * The last row of {@link #chosen}, for the calls that CollNet could take. Before it there is a
   * row for each operator and {@link FoldLimit}.
   */
  private static final int COLLNET_ROW = OPERATORS * FoldLimit.values().length;

  private record Key(Operator operator, Choice choice, WireOptions wireOptions) {}

  public record Entry(Choice choice, Plan plan) {}

  /**
   * The plans of one choice. Each root has two: the plain one, and one for a mean of float32 or
   * float64 (see {@link Averaging}).
   */
  private record ChoicePlans(Choice choice, WireOptions wireOptions, @Nullable Entry[] entries) {}

  private final Membership membership;
  private final Log log;
  private final AlgorithmSelector selector;
  private final WireTuner wireTuner;
  private final Workspace workspace;
  private final Map<Key, ChoicePlans> byChoice = new HashMap<>();
  private final @Nullable ChoicePlans[] chosen = new ChoicePlans[(COLLNET_ROW + 1) * SIZE_CLASSES];
  private final @Nullable CollNetOffer collNet;
  private final AlgorithmSelector collNetSelector;
  private final boolean advises;

  /** The latest call's plan is kept, so that a repeated call with even counts needs no look-up. */
  private @Nullable Entry latest;

  private long latestKind;
  private long latestCount;

  /**
   * Makes an empty cache. The two sets of costs are as for {@link AlgorithmSelector}.
   *
   * @param advises whether to warn of choices that depart from the settings. The cache for JCCL's
   *     own calls at start-up does not.
   */
  public PlanCache(
      Membership membership,
      CostParameters measured,
      CostParameters nominal,
      Optional<CollNetOffer> collNet,
      Workspace workspace,
      boolean advises) {
    this.membership = membership;
    this.log = membership.log();
    this.advises = advises;
    Layout layout = membership.roster().layout();
    int rails = layout.serverCount() == 1 ? 1 : membership.roster().railCount();
    Settings settings = membership.settings();
    this.wireTuner = new WireTuner(measured, rails, settings);
    CostParameters widened = wireTuner.withAllRails();
    CostParameters widenedNominal = new WireTuner(nominal, rails, settings).withAllRails();
    this.selector = new AlgorithmSelector(layout, widened, widenedNominal, settings);
    this.collNet = collNet.orElse(null);
    this.collNetSelector =
        collNet
            .map(offer -> widened.reducingIn(offer.cost()))
            .map(costs -> new AlgorithmSelector(layout, costs, widenedNominal, settings))
            .orElse(selector);
    advise(selector.warnings());
    this.workspace = workspace;
  }

  public Entry entryFor(CollectiveCall call) {
    Entry entry = latest;
    long count = call.counts().areEven() ? call.counts().even() : -1;
    if (entry == null || count < 0 || count != latestCount || call.kind() != latestKind) {
      entry = find(call);
      latest = entry;
      latestCount = count;
      latestKind = call.kind();
    }
    return entry;
  }

  private Entry find(CollectiveCall call) {
    FoldLimit foldLimit = FoldLimit.allowedFor(call.reduction(), call.type());
    ChoicePlans plans = plansFor(call, foldLimit);
    boolean partialSums =
        foldLimit == FoldLimit.ANY && call.reduceOpOn(membership.roster().size()) == ReduceOp.AVG;
    int index = 2 * call.root() + (partialSums ? 1 : 0);
    Entry entry = plans.entries()[index];
    if (entry == null) {
      entry = new Entry(plans.choice(), newPlan(plans, call.root(), partialSums));
      plans.entries()[index] = entry;
    }
    return entry;
  }

  private ChoicePlans plansFor(CollectiveCall call, FoldLimit foldLimit) {
    long bytes = call.tunedBytes(membership.roster().size());
    int row =
        collNet != null && collNet.covers(call)
            ? COLLNET_ROW
            : foldLimit.ordinal() * OPERATORS + call.operator().ordinal();
    int shift = Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(bytes) - 2);
    long leadingBits = bytes >> shift;
    int index = row * SIZE_CLASSES + 2 * shift + (int) leadingBits;
    ChoicePlans plans = chosen[index];
    if (plans == null) {
      AlgorithmSelector among = row == COLLNET_ROW ? collNetSelector : selector;
      plans = choose(among, call.operator(), leadingBits << shift, foldLimit);
      chosen[index] = plans;
    }
    return plans;
  }

  private ChoicePlans choose(
      AlgorithmSelector among, Operator operator, long bytes, FoldLimit foldLimit) {
    Estimate best = among.choose(operator, bytes, foldLimit);
    Choice choice = best.choice();
    WireOptions wireOptions = wireTuner.choose(best);
    log.info(
        Subsystem.TUNING,
        "%s of about %s bytes takes %s, %s"
            .formatted(operator, bytes, choice.describe(), wireOptions));
    advise(choice.notes());
    int roots = operator.hasRoot() ? membership.roster().size() : 1;
    return byChoice.computeIfAbsent(
        new Key(operator, choice, wireOptions),
        key -> new ChoicePlans(choice, wireOptions, new Entry[2 * roots]));
  }

  /** Logs advice on rank 0 alone, since all ranks would give the same. */
  private void advise(List<String> texts) {
    if (advises && membership.rank() == 0) {
      texts.forEach(log::advise);
    }
  }

  private Plan newPlan(ChoicePlans plans, int root, boolean partialSums) {
    Schedule sum = plans.choice().schedule(membership.rank(), root);
    Schedule schedule = partialSums ? Averaging.of(sum) : sum;
    return new Plan(schedule, plans.wireOptions(), plans.choice().usesCollNet(), workspace);
  }
}
