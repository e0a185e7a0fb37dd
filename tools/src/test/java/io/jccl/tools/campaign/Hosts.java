package io.jccl.tools.campaign;

import io.jccl.tools.campaign.Host.Heard;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Keeps a worker on every host. There are spares, so a job seldom waits for a JVM to start. */
final class Hosts {
  private static final int KILLED = 128 + 9;

  private final BlockingQueue<Heard> events = new LinkedBlockingQueue<>();
  private final List<Host> hosts = new ArrayList<>();
  private final Path logs;

  Hosts(int count, Path logs) throws IOException {
    this.logs = logs;
    for (int number = 0; number < count; number++) {
      hosts.add(new Host(number, logs, events));
    }
  }

  List<Host> take(int count) throws IOException, InterruptedException {
    while (hosts.stream().filter(host -> host.idle).count() < count) {
      if (next(System.nanoTime() + TimeUnit.MINUTES.toNanos(1)) == null) {
        throw new AssertionError("the workers do not start");
      }
    }
    List<Host> taken = hosts.stream().filter(host -> host.idle).limit(count).toList();
    taken.forEach(host -> host.idle = false);
    return taken;
  }

  /**
   * Returns the next event, or null if none comes in time. Throws on an event that no fault
   * excuses.
   */
  Heard next(long untilNanos) throws IOException, InterruptedException {
    Heard heard = events.poll(untilNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
    if (heard == null) {
      return null;
    }
    WorkerEvent event = heard.event();
    int number = heard.host().number;
    switch (event.type()) {
      case BROKEN -> throw new AssertionError("rank " + event.rank() + ": " + event.text());
      case IDLE -> {
        if (!event.text().isEmpty()) {
          throw new AssertionError("host " + number + " is left with " + event.text());
        }
        heard.host().idle = true;
      }
      case EXITED -> {
        if (!event.text().equals("status " + KILLED)) {
          throw new AssertionError("the JVM of host " + number + " crashed: " + event.text());
        }
        hosts.set(number, new Host(number, logs, events));
      }
      default -> {}
    }
    return heard;
  }

  /** Makes every worker write its threads' stacks to its log. */
  void dumpThreads() throws InterruptedException {
    hosts.forEach(host -> host.signal("QUIT"));
    Thread.sleep(1_000);
  }
}
