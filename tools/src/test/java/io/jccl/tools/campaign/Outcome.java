package io.jccl.tools.campaign;

import io.jccl.tools.campaign.Round.Kind;
import io.jccl.tools.campaign.WorkerEvent.Type;
import java.util.List;
import java.util.regex.Pattern;

/** How a round's ranks ended, and whether that is what JCCL promises. */
record Outcome(Round round, long struckNanos, List<WorkerEvent> ends) {
  private static final double PROMISED_SECONDS = 5;
  private static final Pattern RANK = Pattern.compile("rank (\\d+)");

  boolean finished() {
    return ends.stream().allMatch(end -> end.type() == Type.FINISHED);
  }

  /** Returns the time until the last rank's call threw. Frozen ranks are thawed only after that. */
  double detectionSeconds() {
    return ends.stream()
            .filter(end -> end.type() == Type.FAILED)
            .filter(end -> round.kind() != Kind.FREEZE || !isWithVictim(end.rank()))
            .mapToLong(end -> end.nanos() - struckNanos)
            .max()
            .orElse(0)
        / 1e9;
  }

  void judge() {
    Kind kind = round.kind();
    if (finished() && (kind.isHarmless() || kind.isCut())) {
      return;
    }
    for (WorkerEvent end : ends) {
      // A cut may strike the last call of a job that is finishing.
      boolean mayFinish = kind.isCut() && end.type() == Type.FINISHED;
      if (!mayFinish && (end.type() != Type.FAILED || !namesTheFault(end))) {
        throw new AssertionError("rank " + end.rank() + " ended with " + end);
      }
    }
    if (detectionSeconds() > PROMISED_SECONDS) {
      throw new AssertionError("it took " + detectionSeconds() + " s to end with " + ends);
    }
  }

  private boolean namesTheFault(WorkerEvent end) {
    List<Integer> named =
        RANK.matcher(end.text().lines().findFirst().orElseThrow())
            .results()
            .map(found -> Integer.valueOf(found.group(1)))
            .toList();
    boolean blames = named.contains(end.blamed());
    return switch (round.kind()) {
      case KILL, FREEZE -> end.reason().equals("LOST") && blames && isWithVictim(end.blamed());
      case EXCEPTION, ABORT, CLOSE ->
          end.reason().equals("ABORTED") && blames && end.blamed() == round.victim();
      case CUT, CUT_DATA ->
          end.reason().equals("LOST")
              && named.stream().anyMatch(this::isWithVictim)
              && named.stream().anyMatch(rank -> round.sharesProcess(rank, round.other()));
      case MISMATCH -> end.reason().equals("MISMATCH") && named.contains(round.victim());
      case FULL_SHM, PAUSE -> false;
    };
  }

  private boolean isWithVictim(int rank) {
    return round.sharesProcess(rank, round.victim());
  }
}
