package io.jccl.internal.planning;

import io.jccl.ReduceOp;
import io.jccl.internal.collnet.CollNetOffer;
import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.Plan;
import io.jccl.internal.engine.Workspace;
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

/** Remembers the tuner's choices and their plans, so that a call only indexes arrays. */
public final class PlanCache {
  /** Two to each power of two. */
  private static final int SIZE_CLASSES = 2 * Long.SIZE;

  private static final int OPERATORS = Operator.values().length;

  /**
   * {@link #chosen} has a row for each operator and limit on folds, and then this one for the calls
   * that CollNet could take.
   */
  private static final int COLLNET_ROW = OPERATORS * FoldLimit.values().length;

  private record Key(Operator operator, Choice choice, WireOptions wireOptions) {}

  public record Entry(Choice choice, Plan plan) {}

  /** The plans of one choice, two for each root: the second is for partial sums of a mean. */
  private record Family(Choice choice, WireOptions wireOptions, @Nullable Entry[] entries) {}

  private final Membership membership;
  private final AlgorithmSelector selector;
  private final WireTuner wireTuner;
  private final Workspace workspace;
  private final Map<Key, Family> families = new HashMap<>();
  private final @Nullable Family[] chosen = new Family[(COLLNET_ROW + 1) * SIZE_CLASSES];
  private final @Nullable CollNetOffer collNet;
  private final AlgorithmSelector collNetSelector;
  private final boolean advises;

  /** The two sets of figures are as for {@link AlgorithmSelector}. */
  public PlanCache(
      Membership membership,
      CostParameters measured,
      CostParameters nominal,
      Optional<CollNetOffer> collNet,
      Workspace workspace) {
    this(membership, measured, nominal, collNet, workspace, true);
  }

  /** For the calls of start-up, whose choices are nothing that a user needs to hear of. */
  public PlanCache(Membership membership, Workspace workspace) {
    this(
        membership,
        CostParameters.DEFAULT,
        CostParameters.DEFAULT,
        Optional.empty(),
        workspace,
        false);
  }

  private PlanCache(
      Membership membership,
      CostParameters measured,
      CostParameters nominal,
      Optional<CollNetOffer> collNet,
      Workspace workspace,
      boolean advises) {
    this.membership = membership;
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
            .map(offer -> widened.reducingIn(offer.figures()))
            .map(figures -> new AlgorithmSelector(layout, figures, widenedNominal, settings))
            .orElse(selector);
    advise(selector.warnings());
    this.workspace = workspace;
  }

  public Entry entryFor(CollectiveCall call) {
    FoldLimit foldLimit = FoldLimit.allowedFor(call.reduction(), call.type());
    Family family = familyFor(call, foldLimit);
    boolean partialSums =
        foldLimit == FoldLimit.ANY && call.fold(membership.roster().size()) == ReduceOp.AVG;
    int index = 2 * call.root() + (partialSums ? 1 : 0);
    Entry entry = family.entries()[index];
    if (entry == null) {
      entry = new Entry(family.choice(), newPlan(family, call.root(), partialSums));
      family.entries()[index] = entry;
    }
    return entry;
  }

  private Family familyFor(CollectiveCall call, FoldLimit foldLimit) {
    long bytes = call.tunedBytes(membership.roster().size());
    int row =
        collNet != null && collNet.covers(call)
            ? COLLNET_ROW
            : foldLimit.ordinal() * OPERATORS + call.operator().ordinal();
    int shift = Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(bytes) - 2);
    long leadingBits = bytes >> shift;
    int index = row * SIZE_CLASSES + 2 * shift + (int) leadingBits;
    Family family = chosen[index];
    if (family == null) {
      AlgorithmSelector among = row == COLLNET_ROW ? collNetSelector : selector;
      family = choose(among, call.operator(), leadingBits << shift, foldLimit);
      chosen[index] = family;
    }
    return family;
  }

  private Family choose(
      AlgorithmSelector among, Operator operator, long bytes, FoldLimit foldLimit) {
    Estimate best = among.choose(operator, bytes, foldLimit);
    Choice choice = best.choice();
    WireOptions wireOptions = wireTuner.choose(best);
    membership
        .log()
        .info(
            Subsystem.TUNING,
            "%s of about %s bytes takes %s, %s"
                .formatted(operator, bytes, choice.describe(), wireOptions));
    advise(choice.notes());
    int roots = operator.hasRoot() ? membership.roster().size() : 1;
    return families.computeIfAbsent(
        new Key(operator, choice, wireOptions),
        key -> new Family(choice, wireOptions, new Entry[2 * roots]));
  }

  /** All ranks get the same advice, so one of them gives it. */
  private void advise(List<String> texts) {
    if (advises && membership.rank() == 0) {
      texts.forEach(membership.log()::advise);
    }
  }

  private Plan newPlan(Family family, int root, boolean partialSums) {
    Schedule sum = family.choice().schedule(membership.rank(), root);
    Schedule schedule = partialSums ? Averaging.of(sum) : sum;
    return new Plan(schedule, family.wireOptions(), family.choice().usesCollNet(), workspace);
  }
}
