package io.jccl.transports.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.Patience;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.transports.bootstrap.Message.Failure;
import io.jccl.transports.bootstrap.Message.GiveUp;
import io.jccl.transports.bootstrap.Message.Ready;
import io.jccl.transports.bootstrap.Message.Stall;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A rank's conversation with the {@link Meeting}. */
final class Visit implements AutoCloseable {
  private static final Duration LAST_ANSWER = Duration.ofSeconds(2);

  private final BlockingQueue<Message> answers = new LinkedBlockingQueue<>();
  private final Connection connection;
  private final Deadline deadline;
  private final @Nullable Future<?> stallTimer;

  private volatile boolean over;

  Visit(Ticket ticket, Settings settings, Bootstrap.Listener listener, Deadline deadline)
      throws IOException {
    this.deadline = deadline;
    // The listener ends the waits for other ranks too, such as a dial.
    Consumer<Fault> fail =
        fault -> {
          if (!over) {
            listener.onFailure(fault);
            answers.add(new Failure(fault));
          }
        };
    String maker = "the process that made the unique id, at " + ticket.meetingPoint();
    Connection.Handler handler =
        new Connection.Handler() {
          @Override
          public void onMessage(Connection from, Message message) {
            if (message instanceof Failure failure) {
              fail.accept(failure.fault());
            } else if (message instanceof Stall stall) {
              listener.onStall(stall.text());
            } else {
              over |= message instanceof Ready;
              answers.add(message);
            }
          }

          @Override
          public void onEnd(Connection ended) {
            fail.accept(Fault.of(Reason.LOST, maker + ", has gone"));
          }
        };
    this.connection = Network.dial(ticket.meetingPoint(), null, ticket.secret(), handler, deadline);
    Duration silence = settings.get(SettingsTable.HEARTBEAT_TIMEOUT);
    connection.watch(
        silence, () -> fail.accept(Fault.of(Reason.LOST, maker + "," + Faults.silentFor(silence))));
    long stallNanos = Patience.of(settings, SettingsTable.CONNECT_TIMEOUT).stallNanos();
    Runnable complain = () -> connection.send(new Stall(Patience.seconds(stallNanos) + " s"));
    stallTimer =
        stallNanos == Patience.FOR_EVER
            ? null
            : Network.THREAD.schedule(complain, stallNanos, TimeUnit.NANOSECONDS);
  }

  <T extends Message> T ask(Message question, Class<T> answerType) throws IOException {
    connection.send(question);
    try {
      return answerType.cast(unlessFailure(deadline.take(answers)));
    } catch (SocketTimeoutException e) {
      // Only the meeting point knows who is missing.
      connection.send(new GiveUp(String.valueOf(e.getMessage())));
      return answerType.cast(unlessFailure(new Deadline(LAST_ANSWER, () -> {}).take(answers)));
    }
  }

  /** Says why this rank leaves, so that the meeting point does not take it for lost. */
  void leave(Fault fault) {
    connection.send(new Failure(fault));
  }

  private static Message unlessFailure(Message answer) {
    if (answer instanceof Failure failure) {
      throw failure.fault().toException("", null);
    }
    return answer;
  }

  @Override
  public void close() {
    over = true;
    if (stallTimer != null) {
      stallTimer.cancel(false);
    }
    connection.close();
  }
}
