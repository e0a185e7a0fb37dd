package io.jccl.internal.runtime;

import io.jccl.ReduceOp;
import io.jccl.internal.engine.Call;
import io.jccl.internal.engine.Plan;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.schedule.Averaging;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.Estimate;
import io.jccl.internal.tuner.Figures;
import io.jccl.internal.tuner.Tuner;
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

  /** The row of {@link #chosen} for the calls that CollNet could take. */
  private static final int COLLNET_ROW = Operator.values().length;

  private enum Scaling {
    NONE,
    INPUTS,
    OUTPUTS
  }

  private static final int SCALINGS = Scaling.values().length;

  private record Key(Operator operator, Choice choice, Wiring wiring) {}

  record Entry(Choice choice, Plan plan) {}

  /** The plans of one choice, by root and scaling. */
  private record Family(Choice choice, Wiring wiring, @Nullable Entry[] entries) {}

  private final Peers peers;
  private final Tuner tuner;
  private final WiringTuner wiringTuner;
  private final Workspace workspace;
  private final Map<Key, Family> families = new HashMap<>();
  private final @Nullable Family[] chosen = new Family[(COLLNET_ROW + 1) * SIZE_CLASSES];
  private final @Nullable CollNetOffer collNet;
  private final Tuner collNetTuner;
  private final boolean advises;

  Plans(Peers peers, Figures figures, Optional<CollNetOffer> collNet, Workspace workspace) {
    this(peers, figures, collNet, workspace, true);
  }

  /** For the calls of start-up, whose choices are nothing that a user needs to hear of. */
  Plans(Peers peers, Workspace workspace) {
    this(peers, Figures.DEFAULT, Optional.empty(), workspace, false);
  }

  private Plans(
      Peers peers,
      Figures figures,
      Optional<CollNetOffer> collNet,
      Workspace workspace,
      boolean advises) {
    this.peers = peers;
    this.advises = advises;
    Layout layout = peers.roster().layout();
    int rails = layout.serverCount() == 1 ? 1 : peers.roster().railCount();
    this.wiringTuner = new WiringTuner(figures, rails, peers.settings());
    Figures widened = wiringTuner.withAllRails();
    this.tuner = new Tuner(layout, widened, peers.settings());
    this.collNet = collNet.orElse(null);
    this.collNetTuner =
        collNet
            .map(offer -> new Tuner(layout, widened.reducingIn(offer.figures()), peers.settings()))
            .orElse(tuner);
    advise(tuner.warnings());
    this.workspace = workspace;
  }

  Entry entryFor(Call call) {
    Family family = familyFor(call);
    Scaling scaling = Scaling.NONE;
    if (call.reduction() == ReduceOp.AVG) {
      scaling = call.type().isFloatingPoint() ? Scaling.INPUTS : Scaling.OUTPUTS;
    }
    int index = call.root() * SCALINGS + scaling.ordinal();
    Entry entry = family.entries()[index];
    if (entry == null) {
      entry = new Entry(family.choice(), newPlan(family, call.root(), scaling));
      family.entries()[index] = entry;
    }
    return entry;
  }

  private Family familyFor(Call call) {
    long bytes = call.tunedBytes(peers.roster().size());
    int row = collNet != null && collNet.covers(call) ? COLLNET_ROW : call.operator().ordinal();
    int shift = Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(bytes) - 2);
    long leadingBits = bytes >> shift;
    int index = row * SIZE_CLASSES + 2 * shift + (int) leadingBits;
    Family family = chosen[index];
    if (family == null) {
      family =
          choose(row == COLLNET_ROW ? collNetTuner : tuner, call.operator(), leadingBits << shift);
      chosen[index] = family;
    }
    return family;
  }

  private Family choose(Tuner among, Operator operator, long bytes) {
    Estimate best = among.estimates(operator, bytes).get(0);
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
        new Key(operator, choice, wiring),
        key -> new Family(choice, wiring, new Entry[roots * SCALINGS]));
  }

  /** All ranks get the same advice, so one of them gives it. */
  private void advise(List<String> texts) {
    if (advises && peers.rank() == 0) {
      texts.forEach(peers.log()::advise);
    }
  }

  private Plan newPlan(Family family, int root, Scaling scaling) {
    Schedule sum = family.choice().schedule(peers.rank(), root);
    Schedule schedule =
        switch (scaling) {
          case NONE -> sum;
          case INPUTS -> Averaging.scaleInputs(sum);
          case OUTPUTS -> Averaging.scaleOutputs(sum);
        };
    return new Plan(schedule, family.wiring(), workspace);
  }
}
