package io.jccl.transports.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Deadline;
import io.jccl.transports.bootstrap.ControlMessage.Failure;
import io.jccl.transports.bootstrap.ControlMessage.Ready;
import io.jccl.transports.bootstrap.ControlMessage.Stall;
import io.jccl.transports.bootstrap.ControlMessage.TimedOut;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A rank's connection to the {@link RendezvousServer}, for as long as it is joining. */
final class RendezvousConnection implements AutoCloseable {

  /** After its own timeout, a rank waits this long for the rendezvous to say who is missing. */
  private static final Duration LAST_ANSWER_TIMEOUT = Duration.ofSeconds(2);

  private final BlockingQueue<ControlMessage> answers = new LinkedBlockingQueue<>();
  private final ControlConnection connection;
  private final Deadline deadline;
  private final @Nullable Future<?> stallTimer;

  private volatile boolean finished;

  RendezvousConnection(
      RendezvousId rendezvousId, Settings settings, Bootstrap.Listener listener, Deadline deadline)
      throws IOException {
    this.deadline = deadline;
    // A failure goes to the listener as well as to the queue of answers, because the listener ends
    // this rank's other waits, such as connecting to the next rank.
    Consumer<Fault> fail =
        fault -> {
          if (!finished) {
            listener.onFailure(fault);
            answers.add(new Failure(fault));
          }
        };
    String serverName = "the process that made the unique id, at " + rendezvousId.rendezvous();
    ControlConnection.Handler handler =
        new ControlConnection.Handler() {
          @Override
          public void onMessage(ControlConnection from, ControlMessage message) {
            if (message instanceof Failure failure) {
              fail.accept(failure.fault());
            } else if (message instanceof Stall stall) {
              listener.onStall(stall.text());
            } else {
              finished |= message instanceof Ready;
              answers.add(message);
            }
          }

          @Override
          public void onEnd(ControlConnection ended) {
            fail.accept(Fault.of(Reason.LOST, serverName + ", has gone"));
          }
        };
    this.connection =
        ControlNetwork.dial(
            rendezvousId.rendezvous(), null, rendezvousId.secret(), handler, deadline);
    Duration heartbeatTimeout = settings.get(SettingsTable.HEARTBEAT_TIMEOUT);
    connection.watch(
        heartbeatTimeout,
        () ->
            fail.accept(
                Fault.of(Reason.LOST, serverName + "," + PeerFaults.silentFor(heartbeatTimeout))));
    long stallNanos = Timeouts.of(settings, SettingsTable.CONNECT_TIMEOUT).stallNanos();
    Runnable reportStall = () -> connection.send(new Stall(Timeouts.seconds(stallNanos) + " s"));
    stallTimer =
        stallNanos == Timeouts.FOR_EVER
            ? null
            : ControlNetwork.THREAD.schedule(reportStall, stallNanos, TimeUnit.NANOSECONDS);
  }

  <T extends ControlMessage> T ask(ControlMessage question, Class<T> answerType)
      throws IOException {
    connection.send(question);
    try {
      return answerType.cast(throwIfFailure(deadline.take(answers)));
    } catch (SocketTimeoutException e) {
      // Only the rendezvous knows who is missing.
      connection.send(new TimedOut(String.valueOf(e.getMessage())));
      return answerType.cast(
          throwIfFailure(new Deadline(LAST_ANSWER_TIMEOUT, () -> {}).take(answers)));
    }
  }

  /** Says why this rank leaves, so that the rendezvous does not take it for lost. */
  void leave(Fault fault) {
    connection.send(new Failure(fault));
  }

  private static ControlMessage throwIfFailure(ControlMessage answer) {
    if (answer instanceof Failure failure) {
      throw failure.fault().toException("", null);
    }
    return answer;
  }

  @Override
  public void close() {
    finished = true;
    if (stallTimer != null) {
      stallTimer.cancel(false);
    }
    connection.close();
  }
}
