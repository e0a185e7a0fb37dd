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
import org.jspecify.annotations.Nullable;

/** Remembers the tuner's choices and their plans, so that a call only indexes arrays. */
final class Plans {
  /** Two to each power of two. */
  private static final int SIZE_CLASSES = 2 * Long.SIZE;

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
  private final @Nullable Family[] chosen = new Family[Operator.values().length * SIZE_CLASSES];

  Plans(Peers peers, Figures figures, Workspace workspace) {
    this.peers = peers;
    Layout layout = peers.roster().layout();
    int rails = layout.serverCount() == 1 ? 1 : peers.roster().railCount();
    this.wiringTuner = new WiringTuner(figures, rails, peers.settings());

    this.tuner = new Tuner(layout, wiringTuner.withAllRails(), peers.settings());
    advise(tuner.warnings());
    this.workspace = workspace;
  }

  Entry entryFor(Call call) {
    Family family = familyFor(call.operator(), call.tunedBytes(peers.roster().size()));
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

  private Family familyFor(Operator operator, long bytes) {
    int shift = Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(bytes) - 2);
    long leadingBits = bytes >> shift;
    int index = operator.ordinal() * SIZE_CLASSES + 2 * shift + (int) leadingBits;
    Family family = chosen[index];
    if (family == null) {
      family = choose(operator, leadingBits << shift);
      chosen[index] = family;
    }
    return family;
  }

  private Family choose(Operator operator, long bytes) {
    Estimate best = tuner.estimates(operator, bytes).get(0);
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
    if (peers.rank() == 0) {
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
