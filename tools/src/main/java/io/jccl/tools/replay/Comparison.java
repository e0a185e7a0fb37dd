package io.jccl.tools.replay;

import static java.util.stream.Collectors.joining;

import io.jccl.internal.schedule.Operator;
import io.jccl.tools.replay.Call.Message;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

/**
 * Finds the first call on which the ranks of a recording disagree, by taking them through their
 * steps side by side without moving data. A call waits here only for what it cannot do without, so
 * that whatever is stuck here was stuck in the job, under any algorithm.
 */
final class Comparison {
  private static final int MOST_LISTED = 8;

  /** A call that a rank has started, and a peer that has not started its side of it. */
  private record Wait(int rank, Made made, int peer) {}

  private final List<RankTrace> ranks;

  /** The step that each rank has started and not finished; past the last when it is done. */
  private final int[] current;

  /** By turn, how many ranks have started each collective. */
  private final Map<Integer, Integer> arrivals = new HashMap<>();

  private final List<String> mismatches = new ArrayList<>();

  private Comparison(Recording recording) {
    ranks = recording.ranks();
    current = new int[ranks.size()];
  }

  /** What is wrong, in a few lines; empty if the ranks agree to the end. */
  static Optional<String> firstProblem(Recording recording) {
    return new Comparison(recording).walk();
  }

  private Optional<String> walk() {
    ranks.forEach(this::startStep);
    boolean advanced = true;
    while (advanced && mismatches.isEmpty()) {
      advanced = false;
      for (RankTrace trace : ranks) {
        if (!isDone(trace.rank) && callsOf(trace).stream().allMatch(made -> canEnd(trace, made))) {
          current[trace.rank]++;
          startStep(trace);
          advanced = true;
        }
      }
    }
    return mismatches.stream().findFirst().or(this::explainWaits);
  }

  private boolean isDone(int rank) {
    return current[rank] == ranks.get(rank).steps.size();
  }

  private List<Made> callsOf(RankTrace trace) {
    return isDone(trace.rank) ? List.of() : trace.steps.get(current[trace.rank]).calls();
  }

  private void startStep(RankTrace trace) {
    for (Made made : callsOf(trace)) {
      if (made.call() instanceof Message message) {
        Made other = ranks.get(message.peer()).counterpartOf(made, trace.rank);
        if (other != null && !other.call().signature().equals(message.signature())) {
          mismatches.add(
              "the ranks disagree on a message:\n  rank %s: %s\n  rank %s: %s"
                  .formatted(trace.rank, made, message.peer(), other));
        }
      } else if (arrivals.merge(made.turn(), 1, Integer::sum) == 1) {
        compareCollective(made, trace.rank);
      }
    }
  }

  private void compareCollective(Made first, int firstRank) {
    Map<Integer, Made> calls = new LinkedHashMap<>();
    Map<Object, List<Integer>> sides = new LinkedHashMap<>();
    for (RankTrace trace : ranks) {
      Made made = trace.counterpartOf(first, firstRank);
      if (made != null) {
        calls.put(trace.rank, made);
        sides.computeIfAbsent(made.call().signature(), unused -> new ArrayList<>()).add(trace.rank);
      }
    }
    String heading = "the ranks disagree on collective %s:".formatted(first.turn() + 1);
    if (sides.size() > 1) {
      mismatches.add(
          sides.values().stream()
              .limit(MOST_LISTED)
              .map(side -> "\n  %s: %s".formatted(ranksIn(side), calls.get(side.get(0))))
              .collect(joining("", heading, "")));
    } else if (first.call() instanceof Collective call && call.operator == Operator.ALL_TO_ALL_V) {
      unequalPair(calls).map(heading::concat).ifPresent(mismatches::add);
    }
  }

  private static Optional<String> unequalPair(Map<Integer, Made> calls) {
    for (Map.Entry<Integer, Made> from : calls.entrySet()) {
      for (Map.Entry<Integer, Made> to : calls.entrySet()) {
        long sent = ((Collective) from.getValue().call()).input.counts[to.getKey()];
        long expected = ((Collective) to.getValue().call()).output.counts[from.getKey()];
        if (sent != expected) {
          return Optional.of(
              "\n  rank %1$s sends %2$s to rank %4$s: %3$s\n  rank %4$s expects %5$s: %6$s"
                  .formatted(
                      from.getKey(), sent, from.getValue(), to.getKey(), expected, to.getValue()));
        }
      }
    }
    return Optional.empty();
  }

  /** A send may be buffered, and a rank that receives nothing may run ahead. */
  private boolean canEnd(RankTrace trace, Made made) {
    if (made.call() instanceof Message message) {
      return message.sends() || hasStarted(message.peer(), made, trace.rank);
    }
    if (allHaveStarted(made)) {
      return true;
    }
    if (!(made.call() instanceof Collective call)) {
      return false;
    }
    return call.output.length() == 0
        || switch (call.operator) {
          case BROADCAST, SCATTER -> hasStarted(call.root, made, trace.rank);
          default -> call.operator != call.operator.plain();
        };
  }

  private boolean allHaveStarted(Made collective) {
    return arrivals.getOrDefault(collective.turn(), 0) == ranks.size();
  }

  private boolean hasStarted(int peer, Made made, int rank) {
    Made other = ranks.get(peer).counterpartOf(made, rank);
    return other != null && other.step() <= current[peer];
  }

  /** No rank can go on. Any call that is still alone is the problem. */
  private Optional<String> explainWaits() {
    List<Wait> waits = ranks.stream().flatMap(trace -> firstWait(trace).stream()).toList();
    if (waits.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        waits.stream()
            .filter(wait -> isDone(wait.peer()))
            .findFirst()
            .map(this::earlyStop)
            .orElseGet(() -> deadlock(waits)));
  }

  private Optional<Wait> firstWait(RankTrace trace) {
    return trace.steps.stream()
        .limit(current[trace.rank] + 1L)
        .flatMap(step -> step.calls().stream())
        .flatMap(
            made ->
                absentPeer(trace.rank, made).map(peer -> new Wait(trace.rank, made, peer)).stream())
        .findFirst();
  }

  /** Of several, one that has stopped, since the others may only be held up by it. */
  private Optional<Integer> absentPeer(int rank, Made made) {
    IntStream peers =
        made.call() instanceof Message message
            ? IntStream.of(message.peer())
            : IntStream.range(0, allHaveStarted(made) ? 0 : ranks.size());
    List<Integer> absent = peers.filter(peer -> !hasStarted(peer, made, rank)).boxed().toList();
    return absent.stream().filter(this::isDone).findFirst().or(() -> absent.stream().findFirst());
  }

  private String earlyStop(Wait wait) {
    RankTrace stopped = ranks.get(wait.peer());
    return "rank %1$s stops early:\n  rank %2$s needs it for %3$s\n  rank %1$s %4$s, and then %5$s"
        .formatted(
            wait.peer(),
            wait.rank(),
            wait.made(),
            stopped.lastCall().map(made -> "got as far as " + made).orElse("made no call"),
            stopped.ending().orElse("its trace ends: it died, hung, or was busy elsewhere"));
  }

  private static String deadlock(List<Wait> waits) {
    return waits.stream()
        .limit(MOST_LISTED)
        .map(
            wait ->
                "\n  rank %s needs rank %s for %s".formatted(wait.rank(), wait.peer(), wait.made()))
        .collect(joining("", "the ranks wait for each other:", ""));
  }

  /** Such as {@code ranks 0, 2}. */
  static String ranksIn(List<Integer> ranks) {
    int listed = Math.min(ranks.size(), MOST_LISTED);
    return (ranks.size() == 1 ? "rank " : "ranks ")
        + StringUtils.join(ranks.subList(0, listed), ", ")
        + (ranks.size() > listed ? " and " + (ranks.size() - listed) + " more" : "");
  }
}
