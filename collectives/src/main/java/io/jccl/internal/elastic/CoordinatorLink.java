package io.jccl.internal.elastic;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.CoordinatorMessage;
import io.jccl.internal.bootstrap.CoordinatorMessage.Dismissed;
import io.jccl.internal.bootstrap.CoordinatorMessage.Ending;
import io.jccl.internal.bootstrap.CoordinatorMessage.Enlist;
import io.jccl.internal.bootstrap.CoordinatorMessage.NewcomerWaits;
import io.jccl.internal.bootstrap.CoordinatorMessage.Report;
import io.jccl.internal.bootstrap.CoordinatorMessage.Start;
import io.jccl.internal.bootstrap.CoordinatorMessage.Stop;
import io.jccl.internal.bootstrap.CoordinatorNetwork;
import io.jccl.internal.bootstrap.CoordinatorNetwork.Connection;
import io.jccl.internal.bootstrap.Terms;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.log.Version;
import io.jccl.internal.settings.HostIdentity;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.util.HashMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One rank's connection to the coordinator, over all of its generations. */
public final class CoordinatorLink implements AutoCloseable {
  private static final long POLL_MILLIS = 20;

  private final CoordinatorNetwork network = Bootstrap.load().coordinatorNetwork();
  private final BlockingQueue<CoordinatorMessage> decisions = new LinkedBlockingQueue<>();
  private final String id;
  private final Launcher launcher;
  private final Connection connection;

  /** The network thread resets {@code stop} and {@code newcomerWaits} as each generation starts. */
  private volatile CompletableFuture<Fault> stop = new CompletableFuture<>();

  private volatile boolean newcomerWaits;

  /** Connects, and asks for a place in the job. */
  public CoordinatorLink(String id, Settings settings, Launcher launcher) {
    this.id = id;
    this.launcher = launcher;
    connection = network.connect(id, settings, new Messages(), this::throwIfCancelled);
    String name = "process %s on %s".formatted(launcher.executorId(), HostIdentity.machineName());
    connection.send(new Enlist(name, Version.TEXT, new HashMap<>(Terms.of(settings))));
  }

  /**
   * Waits for this rank's next generation. The coordinator bounds the wait, except that a spare
   * rank waits for as long as the job runs.
   *
   * @return null if the job has succeeded
   * @throws JcclException if it has failed, or goes on without this rank
   */
  public @Nullable Start awaitStart() {
    CoordinatorMessage decision = null;
    while (decision == null) {
      throwIfCancelled();
      try {
        decision = decisions.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
    if (decision instanceof Dismissed dismissed) {
      throw dismissed.fault().toException();
    }
    return decision instanceof Start start ? start : null;
  }

  public boolean isCancelled() {
    return launcher.isCancelled() || Thread.currentThread().isInterrupted();
  }

  public void throwIfCancelled() {
    if (isCancelled()) {
      throw Fault.of(Reason.CANCELLED, "this rank was cancelled, and has left the job")
          .toException();
    }
  }

  public String uniqueIdOf(Start start) {
    return network.generationId(id, start.generation(), start.address());
  }

  /** Returns a future that completes, on the network thread, if the generation must stop. */
  public CompletableFuture<Fault> stop() {
    return stop;
  }

  public boolean newcomerWaits() {
    return newcomerWaits;
  }

  public void report(Ending ending, @Nullable Fault fault) {
    connection.send(new Report(ending, fault));
  }

  @Override
  public void close() {
    connection.close();
  }

  private final class Messages implements CoordinatorNetwork.Receiver {
    private int rank = Fault.UNKNOWN;

    @Override
    public void onMessage(Connection from, CoordinatorMessage message) {
      if (message instanceof NewcomerWaits) {
        newcomerWaits = true;
      } else if (message instanceof Stop order) {
        stop.complete(order.fault());
      } else {
        if (message instanceof Start start) {
          rank = start.rank();
          stop = new CompletableFuture<>();
          newcomerWaits = false;
        } else if (message instanceof Dismissed dismissed) {
          stop.complete(dismissed.fault());
        }
        decisions.add(message);
      }
    }

    /** The coordinator may go on without this rank, which therefore must not go on by itself. */
    @Override
    public void onEnd(Connection ended, String how) {
      onMessage(ended, new Dismissed(Fault.of(Reason.LOST, rank, "the job's coordinator " + how)));
    }
  }
}
