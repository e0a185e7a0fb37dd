package io.jccl.transports.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.transports.bootstrap.Message.Failure;
import io.jccl.transports.bootstrap.Message.GiveUp;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A rank's conversation with the {@link Meeting}. */
final class Visit implements AutoCloseable {
  private static final Duration LAST_ANSWER = Duration.ofSeconds(2);

  private final BlockingQueue<Message> answers = new LinkedBlockingQueue<>();
  private final Connection connection;
  private final Deadline deadline;

  Visit(Ticket ticket, Deadline deadline) throws IOException {
    this.deadline = deadline;
    Connection.Handler handler =
        new Connection.Handler() {
          @Override
          public void onMessage(Connection from, Message message) {
            answers.add(message);
          }

          @Override
          public void onEnd(Connection ended) {
            answers.add(new Failure("the process that made the unique id has gone"));
          }
        };
    this.connection = Network.dial(ticket.meetingPoint(), null, ticket.secret(), handler, deadline);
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

  private static Message unlessFailure(Message answer) {
    if (answer instanceof Failure failure) {
      throw new JcclException(failure.text());
    }
    return answer;
  }

  @Override
  public void close() {
    connection.close();
  }
}
