package io.jccl.tools.replay;

import static java.util.stream.Collectors.joining;

import io.jccl.internal.failure.RankList;
import io.jccl.internal.schedule.Operator;
import io.jccl.tools.replay.Call.Message;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Finds the first call on which the ranks of a recording disagree, by simulating their steps side
 * by side without moving data. A simulated call waits only for the peers that it needs under every
 * algorithm, so a call that is stuck here was stuck in the job too.
 */
final class Comparison {
  private static final int MAX_LISTED = 8;

  /** A call that a rank has started, and a peer that has not started its side of it. */
  private record Wait(int rank, TracedCall traced, int peer) {}

  private final List<RankTrace> ranks;

  /**
   * For each rank, this is the step that it has started and not finished, or its number of steps
   * once it is done.
   */
  private final int[] current;

  /** This counts the ranks that have started each collective, by its sequence number. */
  private final Map<Integer, Integer> arrivals = new HashMap<>();

  private final List<String> mismatches = new ArrayList<>();

  private Comparison(Recording recording) {
    ranks = recording.ranks();
    current = new int[ranks.size()];
  }

  /** Returns a few lines on the first problem, or nothing if the ranks agree to the end. */
  static Optional<String> firstProblem(Recording recording) {
    return new Comparison(recording).walk();
  }

  private Optional<String> walk() {
    ranks.forEach(this::startStep);
    boolean advanced = true;
    while (advanced && mismatches.isEmpty()) {
      advanced = false;
      for (RankTrace trace : ranks) {
        if (!isDone(trace.rank)
            && callsOf(trace).stream().allMatch(traced -> canEnd(trace, traced))) {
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

  private List<TracedCall> callsOf(RankTrace trace) {
    return isDone(trace.rank) ? List.of() : trace.steps.get(current[trace.rank]).calls();
  }

  private void startStep(RankTrace trace) {
    for (TracedCall traced : callsOf(trace)) {
      if (traced.call() instanceof Message message) {
        TracedCall other = ranks.get(message.peer()).counterpartOf(traced, trace.rank);
        if (other != null && !other.call().signature().equals(message.signature())) {
          mismatches.add(
              "the ranks disagree on a message:\n  rank %s: %s\n  rank %s: %s"
                  .formatted(trace.rank, traced, message.peer(), other));
        }
      } else if (arrivals.merge(traced.sequence(), 1, Integer::sum) == 1) {
        compareCollective(traced, trace.rank);
      }
    }
  }

  private void compareCollective(TracedCall first, int firstRank) {
    Map<Integer, TracedCall> calls = new LinkedHashMap<>();
    Map<Object, BitSet> sides = new LinkedHashMap<>();
    for (RankTrace trace : ranks) {
      TracedCall traced = trace.counterpartOf(first, firstRank);
      if (traced != null) {
        calls.put(trace.rank, traced);
        sides.computeIfAbsent(traced.call().signature(), unused -> new BitSet()).set(trace.rank);
      }
    }
    String heading = "the ranks disagree on collective %s:".formatted(first.sequence() + 1);
    if (sides.size() > 1) {
      mismatches.add(
          sides.values().stream()
              .limit(MAX_LISTED)
              .map(side -> "\n  %s: %s".formatted(RankList.of(side), calls.get(side.nextSetBit(0))))
              .collect(joining("", heading, "")));
    } else if (first.call() instanceof Collective call && call.operator == Operator.ALL_TO_ALL_V) {
      unequalPair(calls).map(heading::concat).ifPresent(mismatches::add);
    }
  }

  private static Optional<String> unequalPair(Map<Integer, TracedCall> calls) {
    for (Map.Entry<Integer, TracedCall> from : calls.entrySet()) {
      for (Map.Entry<Integer, TracedCall> to : calls.entrySet()) {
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

  /**
   * Whether a call can return now. A send may be buffered, and a rank that receives nothing may run
   * ahead.
   */
  private boolean canEnd(RankTrace trace, TracedCall traced) {
    if (traced.call() instanceof Message message) {
      return message.sends() || hasStarted(message.peer(), traced, trace.rank);
    }
    if (allHaveStarted(traced)) {
      return true;
    }
    if (!(traced.call() instanceof Collective call)) {
      return false;
    }
    return call.output.length() == 0
        || switch (call.operator) {
          case BROADCAST, SCATTER -> hasStarted(call.root, traced, trace.rank);
          // A V form such as AllGatherV has a count for each rank, which may be 0, so it may need
          // nothing from the ranks that have not started it.
          default -> call.operator != call.operator.plain();
        };
  }

  private boolean allHaveStarted(TracedCall collective) {
    return arrivals.getOrDefault(collective.sequence(), 0) == ranks.size();
  }

  private boolean hasStarted(int peer, TracedCall traced, int rank) {
    TracedCall other = ranks.get(peer).counterpartOf(traced, rank);
    return other != null && other.step() <= current[peer];
  }

  /** Once no rank can go on, this reports a call that a peer has not matched, if there is one. */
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
            traced ->
                absentPeer(trace.rank, traced)
                    .map(peer -> new Wait(trace.rank, traced, peer))
                    .stream())
        .findFirst();
  }

  /**
   * Returns a peer that has not started its side of the call. One whose trace has ended comes
   * first, since the others may only be waiting for it.
   */
  private Optional<Integer> absentPeer(int rank, TracedCall traced) {
    IntStream peers =
        traced.call() instanceof Message message
            ? IntStream.of(message.peer())
            : IntStream.range(0, allHaveStarted(traced) ? 0 : ranks.size());
    List<Integer> absent = peers.filter(peer -> !hasStarted(peer, traced, rank)).boxed().toList();
    return absent.stream().filter(this::isDone).findFirst().or(() -> absent.stream().findFirst());
  }

  private String earlyStop(Wait wait) {
    RankTrace stopped = ranks.get(wait.peer());
    return "rank %1$s stops early:\n  rank %2$s needs it for %3$s\n  rank %1$s %4$s, and then %5$s"
        .formatted(
            wait.peer(),
            wait.rank(),
            wait.traced(),
            stopped.lastCall().map(traced -> "got as far as " + traced).orElse("made no call"),
            stopped.ending().orElse("its trace ends: it died, hung, or was busy elsewhere"));
  }

  private static String deadlock(List<Wait> waits) {
    return waits.stream()
        .limit(MAX_LISTED)
        .map(
            wait ->
                "\n  rank %s needs rank %s for %s"
                    .formatted(wait.rank(), wait.peer(), wait.traced()))
        .collect(joining("", "the ranks wait for each other:", ""));
  }
}
