package io.jccl.spark.internal.ui;

import io.jccl.spark.internal.ui.JobSnapshot.LossPoint;
import io.jccl.spark.internal.ui.JobSnapshot.Note;
import io.jccl.spark.internal.wire.RankReport;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Gathers on the driver what the tab shows of one job. The live UI gets a snapshot about twice a
 * second. The event log gets one whenever the job's age has doubled, and one at its end, so a job
 * of a month leaves about twenty.
 */
public final class JobMonitor {
  private static final long SHOW_INTERVAL_MILLIS = 500;
  private static final long FIRST_EVENT_MILLIS = 5_000;
  private static final int MAX_LOSSES = 256;
  private static final int MAX_NOTES = 10;
  private static final int MAX_STAGES = 10;
  private static final int MAX_TEXT_CHARS = 8_000;
  private static final int MAX_TITLE_CHARS = 300;

  private final int id;
  private final String title;
  private final Consumer<JobSnapshot> liveUi;
  private final Consumer<JobSnapshot> eventLog;
  private final LongSupplier clockMillis;
  private final long startedAtMillis;
  private final Map<Integer, RankReport> reports = new TreeMap<>();
  private final Deque<Integer> stageIds = new ArrayDeque<>();
  private final Deque<Note> notes = new ArrayDeque<>();
  private final List<LossPoint> losses = new ArrayList<>();

  /** This is the least distance between the points of the loss curve, except for the last point. */
  private long lossSpacingSteps = 1;

  private String state = "";
  private String failure = "";
  private @Nullable String causeOfRestart;
  private int restarts;
  private boolean ended;
  private long shownAtMillis;
  private long nextEventAgeMillis = FIRST_EVENT_MILLIS;

  public JobMonitor(
      int id,
      String title,
      Consumer<JobSnapshot> liveUi,
      Consumer<JobSnapshot> eventLog,
      LongSupplier clockMillis) {
    this.id = id;
    this.title = StringUtils.abbreviate(title, MAX_TITLE_CHARS);
    this.liveUi = liveUi;
    this.eventLog = eventLog;
    this.clockMillis = clockMillis;
    startedAtMillis = clockMillis.getAsLong();
    publish(true);
  }

  /** Says that the ranks are about to start. After {@link #loseRanks}, that is a restart. */
  public synchronized void startRanks() {
    if (causeOfRestart != null) {
      restarts++;
      reports.clear();
      note("Restart %d, after: %s".formatted(restarts, causeOfRestart));
      causeOfRestart = null;
    }
  }

  /** Says that other ranks take the place of those that have reported so far. */
  public synchronized void changeRanks(String text) {
    reports.clear();
    note(text);
  }

  /** Says why the ranks have failed. The job then ends, or starts them again. */
  public synchronized void loseRanks(String cause) {
    causeOfRestart = cause;
  }

  public synchronized void addStage(int stageId) {
    addBounded(stageIds, stageId, MAX_STAGES);
    publish(true);
  }

  public synchronized void report(RankReport report) {
    reports.put(report.rank(), report);
    publish(false);
  }

  public synchronized void note(String text) {
    addBounded(
        notes,
        new Note(clockMillis.getAsLong(), StringUtils.abbreviate(text, MAX_TEXT_CHARS)),
        MAX_NOTES);
    publish(true);
  }

  private static <E> void addBounded(Deque<E> latest, E element, int most) {
    latest.addLast(element);
    if (latest.size() > most) {
      latest.removeFirst();
    }
  }

  /** Adds a point to the loss curve. After a restart the steps go back, and so does the curve. */
  public synchronized void progress(String newState, long step, double loss) {
    state = newState;
    losses.removeIf(point -> point.step() >= step);
    int size = losses.size();
    if (size >= 2 && losses.get(size - 1).step() - losses.get(size - 2).step() < lossSpacingSteps) {
      losses.remove(size - 1);
    }
    if (losses.size() == MAX_LOSSES) {
      lossSpacingSteps = 2 * (step - losses.get(0).step()) / MAX_LOSSES;
      for (int i = MAX_LOSSES - 1; i > 0; i -= 2) {
        losses.remove(i);
      }
    }
    if (Double.isFinite(loss)) {
      losses.add(new LossPoint(step, loss));
    }
    publish(false);
  }

  /** Ends the job, as failed if there is a cause. */
  public synchronized void end(@Nullable String cause) {
    failure = cause == null ? "" : StringUtils.abbreviate(cause, MAX_TEXT_CHARS);
    ended = true;
    JobSnapshot last = snapshot(clockMillis.getAsLong());
    liveUi.accept(last);
    eventLog.accept(last);
  }

  private void publish(boolean isUrgent) {
    long now = clockMillis.getAsLong();
    if (ended || (!isUrgent && now - shownAtMillis < SHOW_INTERVAL_MILLIS)) {
      return;
    }
    shownAtMillis = now;
    JobSnapshot snapshot = snapshot(now);
    liveUi.accept(snapshot);
    if (now - startedAtMillis >= nextEventAgeMillis) {
      nextEventAgeMillis = 2 * (now - startedAtMillis);
      eventLog.accept(snapshot);
    }
  }

  private JobSnapshot snapshot(long now) {
    var figures = new RankFigures(reports.values());
    return new JobSnapshot(
        id,
        title,
        state,
        startedAtMillis,
        now,
        ended,
        restarts,
        figures.rankCount(),
        figures.hostCount(),
        List.copyOf(stageIds),
        figures.ranks(),
        figures.operators(),
        List.copyOf(losses),
        List.copyOf(notes),
        failure);
  }
}
