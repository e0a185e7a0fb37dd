package io.jccl.transports.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SwitchboardTest {
  private final Secret secret = Secret.random(false);
  private final CompletableFuture<Fault> firstFault = new CompletableFuture<>();
  private final CompletableFuture<Void> greeted = new CompletableFuture<>();

  private static Deadline deadline() {
    return new Deadline(Duration.ofMinutes(1), () -> {});
  }

  private Switchboard openRankZero() {
    var listener =
        (Bootstrap.Listener)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Bootstrap.Listener.class},
                (proxy, method, arguments) ->
                    switch (method.getName()) {
                      case "onFailure" -> firstFault.complete((Fault) arguments[0]);
                      case "onMessage" -> greeted.complete(null);
                      default -> null;
                    });
    Settings settings = Settings.resolve(Map.of("JCCL_HEARTBEAT_TIMEOUT", "0.5"), Launcher.NONE);
    var board = new Switchboard(0, secret, settings, listener, SwitchboardTest::deadline);
    board.markJoined();
    return board;
  }

  private Connection dial(Switchboard board) throws Exception {
    var deaf =
        new Connection.Handler() {
          @Override
          public void onMessage(Connection from, Message message) {
            if (message instanceof Message.Goodbye) {
              from.close();
            }
          }

          @Override
          public void onEnd(Connection connection) {}
        };
    return Network.dial(board.endpoint(), null, secret, deaf, deadline());
  }

  @Test
  void aRankThatWakesBlamesItselfForAConnectionThatWasOpeningWhenItFroze() throws Exception {
    Switchboard board = openRankZero();
    try {
      Connection old = dial(board);
      Connection opening = dial(board);
      old.send(new Message.Hello(1, 0));
      old.send(new Message.Parcel(0, new byte[0]));
      greeted.join();
      Network.THREAD.submit(
          () -> {
            Thread.sleep(800);
            opening.send(new Message.Hello(2, 0));
            opening.close();
            return null;
          });
      assertThat(firstFault.join().text()).startsWith("rank 0 was frozen");
    } finally {
      board.close();
    }
  }
}
