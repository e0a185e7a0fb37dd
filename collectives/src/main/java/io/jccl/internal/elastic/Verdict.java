package io.jccl.internal.elastic;

import static java.util.stream.Collectors.toMap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.CoordinatorMessage.Ending;
import io.jccl.internal.bootstrap.CoordinatorMessage.Report;
import io.jccl.internal.failure.Fault;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Collects how one generation has ended on each of its ranks, and says what follows once none is
 * {@link #pending}. A lost rank explains every failure of the others. Without one, a generation of
 * the same ranks would fail in the same way, so either some are shut out or the job fails.
 */
final class Verdict {
  private final int size;
  private final int survivors;
  private final Map<Integer, Report> reports = new LinkedHashMap<>();
  private final BitSet lost = new BitSet();

  /** The ranks from {@code survivors} on are newcomers. */
  Verdict(int size, int survivors) {
    this.size = size;
    this.survivors = survivors;
  }

  void add(int rank, Report report) {
    reports.put(rank, report);
  }

  /** Records a lost rank, and returns whether the others may be waiting for it. */
  boolean addLoss(int rank) {
    lost.set(rank);
    return !reports.containsKey(rank);
  }

  List<Integer> pending() {
    return IntStream.range(0, size)
        .filter(rank -> !lost.get(rank) && !reports.containsKey(rank))
        .boxed()
        .toList();
  }

  @Nullable Fault firstFault() {
    return reports.values().stream()
        .map(Report::fault)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /**
   * Returns whether the job has succeeded, which needs every rank that is not lost to be done. One
   * rank's word is not enough, since its last call may succeed while that of another fails.
   */
  boolean isFinished() {
    List<Ending> endings =
        reports.keySet().stream().filter(rank -> !lost.get(rank)).map(this::endingOf).toList();
    return !endings.isEmpty() && endings.stream().allMatch(Ending.DONE::equals);
  }

  private Ending endingOf(int rank) {
    return Objects.requireNonNull(reports.get(rank)).ending();
  }

  /** Returns the fault that ends the job, or null if it can go on. */
  @Nullable Fault fatalFault() {
    return lost.isEmpty() && culprits().isEmpty() ? firstFault() : null;
  }

  /** Returns the ranks to shut out although they are alive, each with the reason. */
  Map<Integer, String> culprits() {
    Fault first = firstFault();
    if (first == null || !lost.isEmpty()) {
      return Map.of();
    }
    // The survivors have worked together, and must not be blamed by a newcomer that cannot reach
    // them.
    if (survivors > 0
        && survivors < size
        && reports.values().stream().anyMatch(report -> report.ending() == Ending.FAILED_TO_JOIN)) {
      String how = "could not join the others: " + firstLineOf(first);
      return IntStream.range(survivors, size).boxed().collect(toMap(rank -> rank, rank -> how));
    }
    return mostBlamed();
  }

  /**
   * Returns the rank that the most reports name as the lost one, if any. Each end of a cut link
   * blames the other, so a tie goes against the higher rank, which has been in the job for less
   * time.
   */
  private Map<Integer, String> mostBlamed() {
    Map<Integer, Fault> accusations = new LinkedHashMap<>();
    int[] accusers = new int[size];
    reports.forEach(
        (sender, report) -> {
          Fault fault = report.fault();
          if (fault != null && reportsLoss(report, fault)) {
            int blamed = fault.rank() >= 0 && fault.rank() < size ? fault.rank() : sender;
            accusations.putIfAbsent(blamed, fault);
            accusers[blamed]++;
          }
        });
    if (accusations.isEmpty()) {
      return Map.of();
    }
    int culprit =
        Collections.max(
            accusations.keySet(),
            Comparator.<Integer>comparingInt(rank -> accusers[rank])
                .thenComparingInt(rank -> rank));
    return Map.of(
        culprit, "is shut out: " + firstLineOf(Objects.requireNonNull(accusations.get(culprit))));
  }

  /**
   * Returns whether a report means that a rank or a link is lost. A failure to reach a rank while
   * joining counts too if all ranks are survivors: they have connected before, so no setting is to
   * blame.
   */
  private boolean reportsLoss(Report report, Fault fault) {
    return fault.reason() == Reason.LOST
        || (report.ending() == Ending.FAILED_TO_JOIN
            && survivors == size
            && fault.reason() == Reason.OTHER
            && fault.rank() >= 0);
  }

  private static String firstLineOf(Fault fault) {
    return fault.text().lines().findFirst().orElse("");
  }
}
