package io.jccl.spark.internal.driver;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Hands ranks' letters from Spark's RPC thread to the thread that waits for their job. */
public final class Inboxes {
  private final Map<String, Inbox> open = new ConcurrentHashMap<>();

  /** One job's letters, in the order that they came. */
  public final class Inbox implements AutoCloseable {
    private final String address = UUID.randomUUID().toString();
    private final BlockingQueue<byte[]> letters = new LinkedBlockingQueue<>();
    private final Responder responder;

    private Inbox(Responder responder) {
      this.responder = responder;
    }

    public String address() {
      return address;
    }

    public byte @Nullable [] poll(Duration timeout) throws InterruptedException {
      return letters.poll(timeout.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public void close() {
      open.remove(address);
    }
  }

  public Inbox open(Responder responder) {
    var inbox = new Inbox(responder);
    open.put(inbox.address, inbox);
    return inbox;
  }

  /** Drops a letter for a job that has ended. */
  void deliver(String address, byte[] letter) {
    Inbox inbox = open.get(address);
    if (inbox != null) {
      inbox.letters.add(letter);
    }
  }

  /** Returns the answer of the job's responder, or null if the job has ended. */
  @Nullable Object answer(String address, List<?> question) {
    Inbox inbox = open.get(address);
    return inbox == null ? null : inbox.responder.answer(question);
  }

  int size() {
    return open.size();
  }
}
