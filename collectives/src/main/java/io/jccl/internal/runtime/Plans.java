package io.jccl.internal.runtime;

import io.jccl.ReduceOp;
import io.jccl.internal.engine.Call;
import io.jccl.internal.engine.Plan;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.schedule.Averaging;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.Figures;
import io.jccl.internal.tuner.Tuner;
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

  private record Key(Operator operator, Choice choice) {}

  record Entry(Choice choice, Plan plan) {}

  /** The plans of one choice, by root and scaling. */
  private record Family(Choice choice, @Nullable Entry[] entries) {}

  private final Peers peers;
  private final Tuner tuner;
  private final Workspace workspace;
  private final Map<Key, Family> families = new HashMap<>();
  private final @Nullable Family[] chosen = new Family[Operator.values().length * SIZE_CLASSES];

  Plans(Peers peers, Figures figures, Workspace workspace) {
    this.peers = peers;
    this.tuner = new Tuner(peers.roster().layout(), figures, peers.settings());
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
      entry = new Entry(family.choice(), newPlan(family.choice(), call.root(), scaling));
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
    Choice choice = tuner.choose(operator, bytes);
    peers
        .log()
        .print(
            DebugLevel.INFO,
            "%s of about %s bytes takes %s".formatted(operator, bytes, choice.describe()));
    advise(choice.notes());
    int roots = operator.hasRoot() ? peers.roster().size() : 1;
    return families.computeIfAbsent(
        new Key(operator, choice), key -> new Family(choice, new Entry[roots * SCALINGS]));
  }

  /** All ranks get the same advice, so one of them gives it. */
  private void advise(List<String> texts) {
    if (peers.rank() == 0) {
      texts.forEach(peers.log()::advise);
    }
  }

  private Plan newPlan(Choice choice, int root, Scaling scaling) {
    Schedule sum = choice.schedule(peers.rank(), root);
    Schedule schedule =
        switch (scaling) {
          case NONE -> sum;
          case INPUTS -> Averaging.scaleInputs(sum);
          case OUTPUTS -> Averaging.scaleOutputs(sum);
        };
    return new Plan(schedule, workspace);
  }
}
