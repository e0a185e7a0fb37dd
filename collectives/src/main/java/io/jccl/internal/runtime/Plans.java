package io.jccl.internal.runtime;

import io.jccl.ReduceOp;
import io.jccl.internal.engine.Call;
import io.jccl.internal.engine.Plan;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.schedule.Averaging;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.Estimate;
import io.jccl.internal.tuner.Figures;
import io.jccl.internal.tuner.Folds;
import io.jccl.internal.tuner.Selection;
import io.jccl.internal.tuner.Wiring;
import io.jccl.internal.tuner.WiringTuner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Remembers the tuner's choices and their plans, so that a call only indexes arrays. */
final class Plans {
  /** Two to each power of two. */
  private static final int SIZE_CLASSES = 2 * Long.SIZE;

  private static final int OPERATORS = Operator.values().length;

  /**
   * {@link #chosen} has a row for each operator and limit on folds, and then this one for the calls
   * that CollNet could take.
   */
  private static final int COLLNET_ROW = OPERATORS * Folds.values().length;

  private record Key(Operator operator, Choice choice, Wiring wiring) {}

  record Entry(Choice choice, Plan plan) {}

  /** The plans of one choice, two for each root: the second is for partial sums of a mean. */
  private record Family(Choice choice, Wiring wiring, @Nullable Entry[] entries) {}

  private final Peers peers;
  private final Selection selection;
  private final WiringTuner wiringTuner;
  private final Workspace workspace;
  private final Map<Key, Family> families = new HashMap<>();
  private final @Nullable Family[] chosen = new Family[(COLLNET_ROW + 1) * SIZE_CLASSES];
  private final @Nullable CollNetOffer collNet;
  private final Selection collNetSelection;
  private final boolean advises;

  /** The two sets of figures are as for {@link Selection}. */
  Plans(
      Peers peers,
      Figures measured,
      Figures nominal,
      Optional<CollNetOffer> collNet,
      Workspace workspace) {
    this(peers, measured, nominal, collNet, workspace, true);
  }

  /** For the calls of start-up, whose choices are nothing that a user needs to hear of. */
  Plans(Peers peers, Workspace workspace) {
    this(peers, Figures.DEFAULT, Figures.DEFAULT, Optional.empty(), workspace, false);
  }

  private Plans(
      Peers peers,
      Figures measured,
      Figures nominal,
      Optional<CollNetOffer> collNet,
      Workspace workspace,
      boolean advises) {
    this.peers = peers;
    this.advises = advises;
    Layout layout = peers.roster().layout();
    int rails = layout.serverCount() == 1 ? 1 : peers.roster().railCount();
    Settings settings = peers.settings();
    this.wiringTuner = new WiringTuner(measured, rails, settings);
    Figures widened = wiringTuner.withAllRails();
    Figures widenedNominal = new WiringTuner(nominal, rails, settings).withAllRails();
    this.selection = new Selection(layout, widened, widenedNominal, settings);
    this.collNet = collNet.orElse(null);
    this.collNetSelection =
        collNet
            .map(offer -> widened.reducingIn(offer.figures()))
            .map(figures -> new Selection(layout, figures, widenedNominal, settings))
            .orElse(selection);
    advise(selection.warnings());
    this.workspace = workspace;
  }

  Entry entryFor(Call call) {
    Folds folds = Folds.allowedFor(call.reduction(), call.type());
    Family family = familyFor(call, folds);
    boolean partialSums = folds == Folds.ANY && call.fold(peers.roster().size()) == ReduceOp.AVG;
    int index = 2 * call.root() + (partialSums ? 1 : 0);
    Entry entry = family.entries()[index];
    if (entry == null) {
      entry = new Entry(family.choice(), newPlan(family, call.root(), partialSums));
      family.entries()[index] = entry;
    }
    return entry;
  }

  private Family familyFor(Call call, Folds folds) {
    long bytes = call.tunedBytes(peers.roster().size());
    int row =
        collNet != null && collNet.covers(call)
            ? COLLNET_ROW
            : folds.ordinal() * OPERATORS + call.operator().ordinal();
    int shift = Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(bytes) - 2);
    long leadingBits = bytes >> shift;
    int index = row * SIZE_CLASSES + 2 * shift + (int) leadingBits;
    Family family = chosen[index];
    if (family == null) {
      Selection among = row == COLLNET_ROW ? collNetSelection : selection;
      family = choose(among, call.operator(), leadingBits << shift, folds);
      chosen[index] = family;
    }
    return family;
  }

  private Family choose(Selection among, Operator operator, long bytes, Folds folds) {
    Estimate best = among.choose(operator, bytes, folds);
    Choice choice = best.choice();
    Wiring wiring = wiringTuner.choose(best);
    peers
        .log()
        .info(
            Subsystem.TUNING,
            "%s of about %s bytes takes %s, %s"
                .formatted(operator, bytes, choice.describe(), wiring));
    advise(choice.notes());
    int roots = operator.hasRoot() ? peers.roster().size() : 1;
    return families.computeIfAbsent(
        new Key(operator, choice, wiring), key -> new Family(choice, wiring, new Entry[2 * roots]));
  }

  /** All ranks get the same advice, so one of them gives it. */
  private void advise(List<String> texts) {
    if (advises && peers.rank() == 0) {
      texts.forEach(peers.log()::advise);
    }
  }

  private Plan newPlan(Family family, int root, boolean partialSums) {
    Schedule sum = family.choice().schedule(peers.rank(), root);
    Schedule schedule = partialSums ? Averaging.of(sum) : sum;
    return new Plan(schedule, family.wiring(), workspace);
  }
}
