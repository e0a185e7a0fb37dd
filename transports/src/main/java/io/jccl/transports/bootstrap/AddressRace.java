package io.jccl.transports.bootstrap;

import io.jccl.spi.Deadline;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.epoll.EpollSocketChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Connects to an endpoint's addresses in parallel, as Happy Eyeballs does, and keeps the first
 * connection whose server proves the communicator's secret. Each address has a head start on the
 * next, so the preferred one wins if it works at all. The race's state belongs to the {@linkplain
 * ControlNetwork#THREAD network thread}.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a callback or for a close.
final class AddressRace {
  private static final long HEAD_START_MILLIS = 250;

  /**
   * An address that has accepted the TCP connection gets this much more time for its handshake
   * before the next address is tried, since it is most likely the right one and its server is only
   * busy.
   */
  private static final long ACCEPTED_HEAD_START_MILLIS = 5_000;

  private static final long REDIAL_MILLIS = 100;

  private final Secret secret;
  private final ControlConnection.Handler handler;
  private final Deadline deadline;
  private final List<Attempt> attempts = new ArrayList<>();
  private final List<Future<?>> timers = new ArrayList<>();
  private final CompletableFuture<ControlConnection> winner = new CompletableFuture<>();
  private int started;

  AddressRace(Secret secret, ControlConnection.Handler handler, Deadline deadline) {
    this.secret = secret;
    this.handler = handler;
    this.deadline = deadline;
  }

  ControlConnection race(Endpoint endpoint, @Nullable InetAddress source) throws IOException {
    InetSocketAddress first = endpoint.addresses().get(0);
    if (source != null && source.getClass() == first.getAddress().getClass()) {
      attempts.add(new Attempt(first, new InetSocketAddress(source, 0)));
    }
    endpoint.addresses().forEach(address -> attempts.add(new Attempt(address, null)));
    ControlNetwork.THREAD.execute(() -> startAfter(null));
    ControlConnection won = null;
    try {
      won = deadline.await(winner);
      return won;
    } catch (SocketTimeoutException e) {
      throw new SocketTimeoutException(e.getMessage() + ". It " + report());
    } finally {
      if (won == null) {
        ControlNetwork.THREAD.execute(() -> endAllBut(null));
      }
    }
  }

  private String report() {
    return attempts.stream()
            .map(Attempt::toString)
            .collect(Collectors.joining(", ", "tried ", ". "))
        + "MCCL_SOCKET_IFNAME selects the interfaces, and JCCL_PORT_RANGE the ports for a firewall";
  }

  /** Starts the next attempt, unless the one after {@code previous} has started already. */
  private void startAfter(@Nullable Attempt previous) {
    boolean isNewest = attempts.indexOf(previous) == started - 1;
    if (isNewest && started < attempts.size() && !winner.isDone()) {
      attempts.get(started++).start();
    }
  }

  private void later(long millis, Runnable work) {
    timers.removeIf(Future::isDone);
    timers.add(ControlNetwork.THREAD.schedule(work, millis, TimeUnit.MILLISECONDS));
  }

  /**
   * Closes the other attempts before they can prove the secret, so the handler hears of one
   * connection alone.
   */
  private void endAllBut(@Nullable Attempt kept) {
    winner.cancel(false);
    timers.forEach(timer -> timer.cancel(false));
    attempts.stream().filter(attempt -> attempt != kept).forEach(Attempt::close);
  }

  private final class Attempt {
    private final InetSocketAddress address;
    private final @Nullable InetSocketAddress source;
    private @Nullable ControlConnection connection;
    private boolean accepted;
    private boolean lost;
    private volatile String state = "not reached";

    Attempt(InetSocketAddress address, @Nullable InetSocketAddress source) {
      this.address = address;
      this.source = source;
    }

    void start() {
      state = "no answer";
      later(
          HEAD_START_MILLIS,
          () -> later(accepted ? ACCEPTED_HEAD_START_MILLIS : 0, () -> startAfter(this)));
      connect();
    }

    private void connect() {
      // The connect timeout is only a fraction of the deadline, so that this rank can report the
      // addresses that it tried before the other ranks time out.
      int timeoutMillis = (int) Math.max(1_000, deadline.limit().toMillis() / 6);
      ChannelFuture connecting =
          new Bootstrap()
              .group(ControlNetwork.THREAD)
              .channel(EpollSocketChannel.class)
              .option(ChannelOption.ALLOCATOR, UnpooledByteBufAllocator.DEFAULT)
              .option(ChannelOption.TCP_NODELAY, true)
              .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, timeoutMillis)
              .handler(
                  ControlNetwork.initializer(
                      channel ->
                          connection = new ControlConnection(channel, secret, true, handler)))
              .connect(address, source);
      connecting.addListener(
          done -> {
            if (done.isSuccess() && connection != null) {
              accepted = true;
              state = "it accepts, but says nothing";
              connection.whenOpen().whenComplete(this::onHandshake);
            } else if (done.cause() instanceof ConnectTimeoutException) {
              lose("no answer in " + timeoutMillis / 1000 + " s");
            } else {
              lose(String.valueOf(ExceptionUtils.getRootCause(done.cause()).getMessage()));
            }
          });
    }

    private void onHandshake(@Nullable ControlConnection open, @Nullable Throwable failure) {
      Throwable cause = ExceptionUtils.getRootCause(failure);
      if (open != null) {
        winner.complete(open);
        endAllBut(this);
      } else if (cause instanceof ProtocolException) {
        lose(String.valueOf(cause.getMessage()));
      } else if (!winner.isDone()) {
        // A server drops a connection that is slow to prove the secret, and this process may have
        // paused, so it dials again.
        state = "it hangs up";
        later(REDIAL_MILLIS, this::connect);
        startAfter(this);
      }
    }

    private void lose(String reason) {
      state = reason;
      lost = true;
      startAfter(this);
      if (!winner.isDone() && attempts.stream().allMatch(attempt -> attempt.lost)) {
        winner.completeExceptionally(new IOException(report()));
      }
    }

    void close() {
      if (connection != null) {
        connection.close();
      }
    }

    @Override
    public String toString() {
      String from = source == null ? "" : " from " + source.getAddress().getHostAddress();
      return "%s%s (%s)".formatted(Endpoint.format(address), from, state);
    }
  }
}
