package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.spark.internal.driver.ExecutorTracker;
import io.jccl.spark.internal.driver.ExecutorTracker.Executor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * Remembers the executors of one job, and chooses those of its next stage. The <i>members</i> are
 * the executors on which ranks were last at work. They hold the job's latest state, so they come
 * first. Any other executor is a <i>newcomer</i>, which an elastic job may turn away.
 */
final class ExecutorRoster {
  private final ExecutorTracker executors;
  private final boolean isElastic;
  private final Consumer<String> warn;
  private final Set<String> turnedAway = new HashSet<>();
  private Set<String> members = Set.of();

  /** This holds the executor of each rank of the last stage, if those ranks never got to work. */
  private Map<Integer, String> failedToStart = Map.of();

  /** These slots ran the tasks of other jobs when the last stage was ended. */
  private Map<String, Integer> busySlots = Map.of();

  ExecutorRoster(ExecutorTracker executors, boolean isElastic, Consumer<String> warn) {
    this.executors = executors;
    this.isElastic = isElastic;
    this.warn = warn;
  }

  /** Notes where a stage's ranks have been launched, and whether they got to work. */
  void record(Map<Integer, String> executorByRank, boolean wereAtWork) {
    if (wereAtWork) {
      members = Set.copyOf(executorByRank.values());
    }
    failedToStart = wereAtWork ? Map.of() : executorByRank;
  }

  boolean hasMembers() {
    return !members.isEmpty();
  }

  private boolean isMember(String id) {
    return members.contains(id);
  }

  /**
   * Returns whether the job must not use this executor. One with another version of JCCL is turned
   * away here, but until ranks have been at work it fails the job instead.
   */
  boolean isTurnedAway(String id) {
    if (isElastic && !members.isEmpty() && !turnedAway.contains(id)) {
      executors.versionMismatchOf(id).ifPresent(cause -> turnAway(Set.of(id), cause));
    }
    return turnedAway.contains(id);
  }

  /**
   * Turns away the newcomers of a stage whose ranks never got to work, or only the one that is
   * blamed. The same job ran on the members, so the cause is most likely a newcomer's settings,
   * jars or network.
   *
   * @return whether the job can go on without them
   */
  boolean turnAwayAfter(JcclException failure, Slots slots, int leastRanks) {
    if (!isElastic
        || members.isEmpty()
        || failure.reason() == Reason.LOST
        || failure.reason() == Reason.CANCELLED) {
      return false;
    }
    Set<String> suspects = new TreeSet<>(failedToStart.values());
    suspects.removeAll(members);
    String blamed = failedToStart.getOrDefault(failure.rank().orElse(-1), "");
    if (suspects.contains(blamed)) {
      suspects.retainAll(Set.of(blamed));
    }
    int slotsLeft =
        slots.open().stream()
            .filter(each -> !suspects.contains(each.id()))
            .mapToInt(slots::slotsOn)
            .sum();
    if (turnedAway.containsAll(suspects) || slotsLeft < leastRanks) {
      return false;
    }
    turnAway(suspects, String.valueOf(failure.getMessage()));
    return true;
  }

  private void turnAway(Set<String> ids, String cause) {
    turnedAway.addAll(ids);
    warn.accept("The fit goes on without executor %s: %s".formatted(String.join(", ", ids), cause));
  }

  /** Keeps the next stage's ranks off these slots, which are counted by executor. */
  void avoidOnce(Map<String, Integer> slots) {
    busySlots = slots;
  }

  /**
   * Returns as many ranks as there are slots for, within the bounds. Each member gets one rank
   * first, then the members' further slots are taken, and then those of newcomers.
   */
  RankLocations locateNextRanks(Slots slots, int least, int most) {
    List<Executor> preferred = new ArrayList<>();
    List<Executor> others = new ArrayList<>();
    int busy = 0;
    for (Executor each : slots.open()) {
      int taken = busySlots.getOrDefault(each.id(), 0);
      int free = executors.hasStarted(each.id()) ? Math.max(0, slots.slotsOn(each) - taken) : 0;
      int first = isMember(each.id()) ? Math.min(1, free) : 0;
      preferred.addAll(Collections.nCopies(first, each));
      others.addAll(Collections.nCopies(free - first, each));
      busy += taken;
    }
    busySlots = Map.of();
    others.sort(Comparator.comparing(each -> !isMember(each.id())));
    preferred.addAll(others);
    int ranks = Math.max(least, Math.min(most, slots.ready() - busy));
    return RankLocations.of(
        ranks,
        preferred.stream()
            .limit(ranks)
            .sorted(Comparator.comparing(Executor::host).thenComparing(Executor::id))
            .toList());
  }

  /** Returns one rank for each member that is left. */
  RankLocations survivors(Slots slots) {
    List<Executor> left = slots.open().stream().filter(each -> isMember(each.id())).toList();
    return RankLocations.of(left.size(), left);
  }
}
