package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.Deadline;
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
 * Races an endpoint's addresses, and keeps the first that proves the secret. Each has a head start
 * on the next, so the preferred one wins if it works at all. Its state belongs to the network
 * thread.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a callback or for a close.
final class Dialing {
  private static final long HEAD_START_MILLIS = 250;

  /** For an address that has accepted, and so is most likely right and only busy. */
  private static final long ACCEPTED_HEAD_START_MILLIS = 5_000;

  private static final long REDIAL_MILLIS = 100;

  private final Secret secret;
  private final Connection.Handler handler;
  private final Deadline deadline;
  private final List<Attempt> attempts = new ArrayList<>();
  private final List<Future<?>> timers = new ArrayList<>();
  private final CompletableFuture<Connection> winner = new CompletableFuture<>();
  private int started;

  Dialing(Secret secret, Connection.Handler handler, Deadline deadline) {
    this.secret = secret;
    this.handler = handler;
    this.deadline = deadline;
  }

  Connection race(Endpoint endpoint, @Nullable InetAddress source) throws IOException {
    InetSocketAddress first = endpoint.addresses().get(0);
    if (source != null && source.getClass() == first.getAddress().getClass()) {
      attempts.add(new Attempt(first, new InetSocketAddress(source, 0)));
    }
    endpoint.addresses().forEach(address -> attempts.add(new Attempt(address, null)));
    Network.THREAD.execute(() -> startAfter(null));
    Connection won = null;
    try {
      won = deadline.await(winner);
      return won;
    } catch (SocketTimeoutException e) {
      throw new SocketTimeoutException(e.getMessage() + ". It " + report());
    } finally {
      if (won == null) {
        Network.THREAD.execute(() -> endAllBut(null));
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
    timers.add(Network.THREAD.schedule(work, millis, TimeUnit.MILLISECONDS));
  }

  /** The others close before they can prove anything, so the handler hears of one alone. */
  private void endAllBut(@Nullable Attempt kept) {
    winner.cancel(false);
    timers.forEach(timer -> timer.cancel(false));
    attempts.stream().filter(attempt -> attempt != kept).forEach(Attempt::close);
  }

  private final class Attempt {
    private final InetSocketAddress address;
    private final @Nullable InetSocketAddress source;
    private @Nullable Connection connection;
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
      // Well within the deadline, so that the addresses are named before other ranks give up.
      int timeoutMillis = (int) Math.max(1_000, deadline.limit().toMillis() / 6);
      ChannelFuture connecting =
          new Bootstrap()
              .group(Network.THREAD)
              .channel(EpollSocketChannel.class)
              .option(ChannelOption.ALLOCATOR, UnpooledByteBufAllocator.DEFAULT)
              .option(ChannelOption.TCP_NODELAY, true)
              .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, timeoutMillis)
              .handler(
                  Network.initializer(
                      channel -> connection = new Connection(channel, secret, true, handler)))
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

    private void onHandshake(@Nullable Connection open, @Nullable Throwable failure) {
      Throwable cause = ExceptionUtils.getRootCause(failure);
      if (open != null) {
        winner.complete(open);
        endAllBut(this);
      } else if (cause instanceof ProtocolException) {
        lose(String.valueOf(cause.getMessage()));
      } else if (!winner.isDone()) {
        // A listener drops those that are slow to prove, and this process may have paused.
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
