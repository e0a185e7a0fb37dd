package io.jccl.transports.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Deadline;
import io.jccl.spi.Launcher;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class NettyControlPlaneTest {
  private final Secret secret = Secret.random(false);
  private final CompletableFuture<Fault> firstFault = new CompletableFuture<>();
  private final CompletableFuture<Void> greeted = new CompletableFuture<>();

  private static Deadline deadline() {
    return new Deadline(Duration.ofMinutes(1), () -> {});
  }

  private NettyControlPlane openRankZero() {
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
    var board =
        new NettyControlPlane(0, secret, settings, listener, NettyControlPlaneTest::deadline);
    board.markJoined();
    return board;
  }

  private ControlConnection dial(NettyControlPlane board) throws Exception {
    var deaf =
        new ControlConnection.Handler() {
          @Override
          public void onMessage(ControlConnection from, ControlMessage message) {
            if (message instanceof ControlMessage.Goodbye) {
              from.close();
            }
          }

          @Override
          public void onEnd(ControlConnection connection) {}
        };
    return ControlNetwork.dial(board.endpoint(), null, secret, deaf, deadline());
  }

  @Test
  void aRankThatWakesBlamesItselfForAConnectionThatWasOpeningWhenItFroze() throws Exception {
    NettyControlPlane board = openRankZero();
    try {
      ControlConnection old = dial(board);
      ControlConnection opening = dial(board);
      old.send(new ControlMessage.Hello(1, 0));
      old.send(new ControlMessage.LinkMessage(0, new byte[0]));
      greeted.join();
      ControlNetwork.THREAD.submit(
          () -> {
            Thread.sleep(800);
            opening.send(new ControlMessage.Hello(2, 0));
            opening.close();
            return null;
          });
      assertThat(firstFault.join().text()).startsWith("rank 0 was frozen");
    } finally {
      board.close();
    }
  }
}
