package io.jccl.internal.elastic;

import static java.util.Objects.requireNonNull;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap.Rendezvous;
import io.jccl.internal.bootstrap.CoordinatorMessage;
import io.jccl.internal.bootstrap.CoordinatorMessage.Dismissed;
import io.jccl.internal.bootstrap.CoordinatorMessage.Ending;
import io.jccl.internal.bootstrap.CoordinatorMessage.Enlist;
import io.jccl.internal.bootstrap.CoordinatorMessage.Finished;
import io.jccl.internal.bootstrap.CoordinatorMessage.NewcomerWaits;
import io.jccl.internal.bootstrap.CoordinatorMessage.Report;
import io.jccl.internal.bootstrap.CoordinatorMessage.Start;
import io.jccl.internal.bootstrap.CoordinatorMessage.Stop;
import io.jccl.internal.bootstrap.CoordinatorNetwork.Connection;
import io.jccl.internal.bootstrap.Terms;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.log.Version;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The coordinator's decisions. A generation begins only when every rank of the last one has
 * reported or has been shut out, and only this class begins one, so two can never both go on.
 *
 * <p>It is not thread-safe. Its only clock is {@link #elapse}, so a coordinator that was itself
 * paused blames no rank for that time.
 */
public final class Generations {
  private static final Logger LOG = LoggerFactory.getLogger("io.jccl");

  /** After a first failure, the other ranks have this long to say whom they blame by themselves. */
  private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final int minRanks;
  private final int maxRanks;
  private final long maxShortageNanos;
  private final long maxStopNanos;
  private final IntFunction<Rendezvous> rendezvousOf;

  /** All ranks that are connected, in the order in which they came. */
  private final Map<Connection, Participant> participants = new LinkedHashMap<>();

  private final List<String> changes = new ArrayList<>();
  private Map<String, String> terms = Map.of();
  private int number;
  private @Nullable Running running;
  private long shortageNanos;

  private final CompletableFuture<Void> ended = new CompletableFuture<>();

  /** The outcome is null while the job runs. Afterwards every rank that comes gets it. */
  private @Nullable CoordinatorMessage outcome;

  private static final class Participant {
    final Connection connection;
    final String name;
    boolean hasRunBody;

    Participant(Connection connection, String name) {
      this.connection = connection;
      this.name = name;
    }
  }

  /** The generation that has begun, and on whose end not all of its ranks have reported. */
  private static final class Running {
    final List<Participant> ranks;
    final Rendezvous rendezvous;
    final Verdict verdict;
    long nanosSinceFault;
    boolean isStopped;

    Running(List<Participant> ranks, int survivors, Rendezvous rendezvous) {
      this.ranks = ranks;
      this.rendezvous = rendezvous;
      verdict = new Verdict(ranks.size(), survivors);
    }
  }

  public Generations(
      int minRanks, int maxRanks, Settings settings, IntFunction<Rendezvous> rendezvousOf) {
    this.minRanks = minRanks;
    this.maxRanks = maxRanks;
    this.rendezvousOf = rendezvousOf;
    maxShortageNanos = Timeouts.of(settings, SettingsTable.CONNECT_TIMEOUT).limitNanos();
    maxStopNanos = Timeouts.of(settings, SettingsTable.EXEC_TIMEOUT).limitNanos();
  }

  /** Returns a future of the job's end, which any thread may use. */
  public CompletableFuture<Void> ended() {
    return ended;
  }

  public void onMessage(Connection from, CoordinatorMessage message) {
    Participant sender = participants.get(from);
    if (sender == null && message instanceof Enlist enlist) {
      admit(from, enlist);
    } else if (sender != null && running != null && message instanceof Report report) {
      sender.hasRunBody |= report.ending() != Ending.FAILED_TO_JOIN;
      running.verdict.add(running.ranks.indexOf(sender), report);
      if (report.ending() == Ending.THREW) {
        fail(requireNonNull(report.fault()));
      }
    }
    advance();
  }

  private void admit(Connection from, Enlist enlist) {
    String conflict = conflictOf(enlist);
    if (outcome != null) {
      from.send(outcome);
    } else if (conflict != null) {
      String text = "%s is turned away, since it has %s".formatted(enlist.name(), conflict);
      LOG.warn(text);
      from.send(new Dismissed(Fault.of(Reason.OTHER, text)));
    } else {
      terms = enlist.terms();
      participants.put(from, new Participant(from, enlist.name()));
      if (running != null && running.ranks.size() < maxRanks) {
        running.ranks.forEach(rank -> rank.connection.send(new NewcomerWaits()));
      }
    }
  }

  /**
   * Returns what keeps a rank out of the job, or null. The rank must have the coordinator's
   * version, but the {@link Terms} of the first rank to come, since the coordinator's own settings
   * may differ.
   */
  private @Nullable String conflictOf(Enlist enlist) {
    if (!enlist.version().equals(Version.TEXT)) {
      return "%s, and the job has %s".formatted(enlist.version(), Version.TEXT);
    }
    return Terms.firstDifference(terms, enlist.terms())
        .map(
            term ->
                "%s=%s, and the job has %s"
                    .formatted(term, enlist.terms().get(term), terms.get(term)))
        .orElse(null);
  }

  public void onEnd(Connection connection, String how) {
    Participant lost = participants.get(connection);
    if (lost != null) {
      shutOut(lost, how);
      advance();
    }
  }

  /** Removes a rank for good. One that was only frozen reads why when it wakes. */
  private void shutOut(Participant participant, String how) {
    participants.remove(participant.connection);
    int rank = running == null ? -1 : running.ranks.indexOf(participant);
    String who =
        rank < 0
            ? participant.name
            : "rank %d of generation %d (%s)".formatted(rank, number, participant.name);
    Fault fault = Fault.of(Reason.LOST, rank, who + " " + how);
    String text = "the job goes on without this rank: " + fault.text();
    participant.connection.send(new Dismissed(Fault.of(Reason.LOST, rank, text)));
    participant.connection.close();
    if (rank >= 0 || participant.hasRunBody) {
      changes.add(fault.text());
    }
    if (running != null && rank >= 0 && running.verdict.addLoss(rank)) {
      stop(running, fault);
    }
  }

  private static void stop(Running generation, Fault fault) {
    if (!generation.isStopped) {
      generation.isStopped = true;
      generation
          .verdict
          .pending()
          .forEach(rank -> generation.ranks.get(rank).connection.send(new Stop(fault)));
    }
  }

  /**
   * Advances the clock. That fails a job that has been short of ranks for too long, stops a
   * generation in which a rank has failed, and shuts out the ranks that do not stop in time.
   */
  public void elapse(long nanos) {
    Running generation = running;
    if (generation == null) {
      shortageNanos += outcome == null && !terms.isEmpty() ? nanos : 0;
      if (outcome == null && shortageNanos > maxShortageNanos) {
        fail(shortage());
      }
      return;
    }
    Fault fault = generation.verdict.firstFault();
    generation.nanosSinceFault += fault != null || generation.isStopped ? nanos : 0;
    if (fault != null && generation.nanosSinceFault > GRACE_NANOS) {
      stop(generation, fault);
    }
    if (generation.nanosSinceFault > maxStopNanos) {
      String how = "made no call for %s s after a failure. HCCL_EXEC_TIMEOUT sets the limit";
      for (int rank : generation.verdict.pending()) {
        shutOut(generation.ranks.get(rank), how.formatted(Timeouts.seconds(maxStopNanos)));
      }
      advance();
    }
  }

  private Fault shortage() {
    String text =
        "the job needs %d ranks, but has had fewer for %s s, and now has %d. HCCL_CONNECT_TIMEOUT sets the limit"
            .formatted(minRanks, Timeouts.seconds(maxShortageNanos), participants.size());
    return changes.isEmpty()
        ? Fault.of(Reason.TIMEOUT, text)
        : Fault.of(Reason.LOST, String.join("; ", changes) + ". With this, " + text);
  }

  private void advance() {
    if (running != null && running.verdict.pending().isEmpty()) {
      conclude(running);
    }
    if (running == null && outcome == null && participants.size() >= minRanks) {
      begin();
    }
  }

  private void conclude(Running generation) {
    Verdict verdict = generation.verdict;
    Fault fatal = verdict.fatalFault();
    if (verdict.isFinished()) {
      end(new Finished());
    } else if (fatal != null) {
      fail(fatal);
    } else {
      verdict.culprits().forEach((rank, how) -> shutOut(generation.ranks.get(rank), how));
      generation.rendezvous.close();
      running = null;
    }
  }

  /** The ranks keep the order in which they came, so rank 0 is the one that has served longest. */
  private void begin() {
    List<Participant> ranks = participants.values().stream().limit(maxRanks).toList();
    int survivors = (int) ranks.stream().takeWhile(rank -> rank.hasRunBody).count();
    Rendezvous rendezvous = rendezvousOf.apply(++number);
    running = new Running(ranks, survivors, rendezvous);
    shortageNanos = 0;
    boolean followsLoss = !changes.isEmpty();
    if (survivors < ranks.size()) {
      changes.add("newcomers: " + (ranks.size() - survivors));
    }
    String change = String.join("; ", changes);
    changes.clear();
    String line = "Generation %d has %d ranks; %s".formatted(number, ranks.size(), change);
    if (followsLoss) {
      LOG.warn(line);
    } else {
      LOG.info(line);
    }
    for (int rank = 0; rank < ranks.size(); rank++) {
      ranks
          .get(rank)
          .connection
          .send(new Start(number, rank, ranks.size(), survivors, rendezvous.address(), change));
    }
  }

  /** Ends the job on every rank, unless it has ended. */
  public void fail(Fault fault) {
    if (outcome == null) {
      end(new Dismissed(fault));
    }
  }

  /** Sends the outcome to every rank. Each closes its own connection, once it has read that. */
  private void end(CoordinatorMessage last) {
    outcome = last;
    participants.keySet().forEach(connection -> connection.send(last));
    participants.clear();
    if (running != null) {
      running.rendezvous.close();
      running = null;
    }
    if (last instanceof Dismissed failure) {
      ended.completeExceptionally(failure.fault().toException());
    } else {
      ended.complete(null);
    }
  }
}
