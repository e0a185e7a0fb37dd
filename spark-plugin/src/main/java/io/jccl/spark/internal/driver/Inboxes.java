package io.jccl.spark.internal.driver;

import io.jccl.internal.launch.Driver;
import io.jccl.spark.internal.ui.JobMonitor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Passes the ranks' messages from Spark's RPC thread to the thread that waits for their job. Each
 * running job has an inbox, whose address its ranks know.
 */
public final class Inboxes {
  private final Map<String, Inbox> open = new ConcurrentHashMap<>();

  /** Queues one job's serialized messages, in the order of their arrival. */
  public final class Inbox implements AutoCloseable {
    private final String address = UUID.randomUUID().toString();
    private final BlockingQueue<byte[]> messages = new LinkedBlockingQueue<>();
    private final Driver driver;
    private final @Nullable JobMonitor monitor;
    private volatile int stageId = -1;
    private volatile boolean areRanksAtWork;
    private volatile @Nullable String reasonToHandOver;

    private Inbox(Driver driver, @Nullable JobMonitor monitor) {
      this.monitor = monitor;
      this.driver = driver;
    }

    public String address() {
      return address;
    }

    /** Records the stage whose tasks are the job's ranks. */
    public void setStage(int id) {
      stageId = id;
    }

    /**
     * Returns whether rank 0 has asked for a reason to hand over, as it does once it is at work.
     */
    public boolean areRanksAtWork() {
      return areRanksAtWork;
    }

    /** Has the ranks save their work and return, when rank 0 next asks. */
    public void askToHandOver(String reason) {
      reasonToHandOver = reason;
    }

    public Optional<String> reasonToHandOver() {
      return Optional.ofNullable(reasonToHandOver);
    }

    public byte @Nullable [] poll(Duration timeout) throws InterruptedException {
      return messages.poll(timeout.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public void close() {
      open.remove(address);
    }
  }

  /**
   * Opens an inbox. The monitor gets the ranks' reports, and is null for tasks that are not ranks.
   */
  public Inbox open(Driver driver, @Nullable JobMonitor monitor) {
    var inbox = new Inbox(driver, monitor);
    open.put(inbox.address, inbox);
    return inbox;
  }

  /** Opens an inbox that answers every question, so that executors can tell when it is closed. */
  public Inbox openForPresence() {
    var present =
        new Driver() {
          @Override
          public Object answer(List<?> question) {
            return true;
          }
        };
    return open(present, null);
  }

  /** Serves {@link io.jccl.spark.internal.wire.Request#HAND_OVER}. */
  @Nullable String reasonToHandOver(String address) {
    Inbox inbox = open.get(address);
    if (inbox == null) {
      return null;
    }
    inbox.areRanksAtWork = true;
    return inbox.reasonToHandOver;
  }

  /** Queues a message for its job, or drops it if that job has ended. */
  void deliver(String address, byte[] message) {
    Inbox inbox = open.get(address);
    if (inbox != null) {
      inbox.messages.add(message);
    }
  }

  /**
   * Passes a rank's question to the {@link Driver} callback of its job, and returns the answer, or
   * null if the job has ended.
   */
  @Nullable Object answer(String address, List<?> question) {
    Inbox inbox = open.get(address);
    return inbox == null ? null : inbox.driver.answer(question);
  }

  /** Returns nothing if the job has ended, or has started its ranks anew. */
  Optional<JobMonitor> monitorOf(String address) {
    return Optional.ofNullable(open.get(address)).map(inbox -> inbox.monitor);
  }

  /** Returns nothing unless the tasks of this stage are the ranks of a running job. */
  Optional<JobMonitor> monitorOfStage(int stageId) {
    return open.values().stream()
        .filter(inbox -> inbox.stageId == stageId)
        .findAny()
        .map(inbox -> inbox.monitor);
  }

  int size() {
    return open.size();
  }
}
