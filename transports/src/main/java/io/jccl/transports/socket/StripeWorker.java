package io.jccl.transports.socket;

import io.jccl.presets.Posix;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;

/**
 * A thread that makes the system calls for some of a link's parallel sockets, its {@link Stripe}s,
 * and sleeps in the kernel between them.
 */
final class StripeWorker {
  private final Stripe[] stripes;
  private final int eventFd;
  private final int[] fds;
  private final int[] events;
  private final CompletableFuture<?> ended = new CompletableFuture<>();
  private volatile boolean sleeping;
  private volatile boolean closed;

  StripeWorker(List<Stripe> served, ThreadFactory threads) throws IOException {
    stripes = served.toArray(Stripe[]::new);
    fds = served.stream().mapToInt(stripe -> stripe.stream.fd()).toArray();
    events = new int[fds.length];
    eventFd = (int) Posix.check(Posix.newEventFd(), "making an event descriptor");
    threads.newThread(this::run).start();
  }

  private void run() {
    try {
      while (!closed) {
        boolean moved = false;
        for (Stripe stripe : stripes) {
          moved |= stripe.pump();
        }
        if (!moved) {
          sleep();
        }
      }
    } finally {
      ended.complete(null);
    }
  }

  /**
   * Sleeps until a socket is ready or {@link #wake} is called. This sets the flag before it reads
   * the queues, and a waker changes a queue before it reads the flag, so no wake-up is missed.
   */
  private void sleep() {
    sleeping = true;
    boolean hasWork = false;
    for (int i = 0; i < stripes.length; i++) {
      events[i] =
          (stripes[i].wantsToSend() ? Posix.WRITABLE : 0)
              | (stripes[i].wantsToReceive() ? Posix.READABLE : 0);
      hasWork |= (events[i] & Posix.READABLE) != 0 && stripes[i].stream.holdsInput();
    }
    if (!hasWork) {
      Posix.awaitSocketsOrEventFd(fds, events, fds.length, eventFd);
    }
    sleeping = false;
  }

  /** The link calls this after it has changed one of the stripes' queues. */
  void wake() {
    if (sleeping) {
      Posix.signalEventFd(eventFd);
    }
  }

  void close() {
    closed = true;
    Posix.signalEventFd(eventFd);
    ended.join();
    Posix.closeDescriptor(eventFd);
  }
}
