package io.jccl.transports.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.Deadline;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Listens and dials. All communicators of a process share its one daemon thread. */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a channel to close.
final class Network {
  static final EventLoop THREAD =
      new MultiThreadIoEventLoopGroup(
              1, new DefaultThreadFactory("jccl-network", true), EpollIoHandler.newFactory())
          .next();

  /** What one address may take when there is another to try. */
  private static final int ADDRESS_MILLIS = 5_000;

  private Network() {}

  /** Listening sockets. Closing them leaves the accepted connections open. */
  record Listener(List<Channel> channels) {
    Endpoint endpoint() {
      return new Endpoint(
          channels.stream().map(channel -> (InetSocketAddress) channel.localAddress()).toList());
    }

    void close() {
      channels.forEach(Channel::close);
    }
  }

  static Listener listen(List<InetAddress> addresses, Secret secret, Connection.Handler handler) {
    ServerBootstrap bootstrap =
        new ServerBootstrap()
            .group(THREAD)
            .channel(EpollServerSocketChannel.class)
            .option(ChannelOption.ALLOCATOR, UnpooledByteBufAllocator.DEFAULT)
            .childOption(ChannelOption.ALLOCATOR, UnpooledByteBufAllocator.DEFAULT)
            .childOption(ChannelOption.TCP_NODELAY, true)
            .childHandler(initializer(channel -> new Connection(channel, secret, false, handler)));
    Listener listener = new Listener(new ArrayList<>());
    for (InetAddress address : addresses) {
      ChannelFuture bound = bootstrap.bind(address, 0).awaitUninterruptibly();
      if (!bound.isSuccess()) {
        listener.close();
        throw new JcclException(
            "cannot listen on %s: %s. MCCL_SOCKET_IFNAME selects the interfaces"
                .formatted(address.getHostAddress(), bound.cause().getMessage()),
            bound.cause());
      }
      listener.channels().add(bound.channel());
    }
    return listener;
  }

  /** Tries the endpoint's addresses in turn, until one proves the secret. */
  static Connection dial(
      Endpoint endpoint, Secret secret, Connection.Handler handler, Deadline deadline)
      throws IOException {
    List<String> failures = new ArrayList<>();
    for (InetSocketAddress address : endpoint.addresses()) {
      boolean last = failures.size() == endpoint.addresses().size() - 1;
      try {
        return dial(address, last ? 0 : ADDRESS_MILLIS, secret, handler, deadline);
      } catch (IOException e) {
        failures.add(Endpoint.format(address) + " (" + e.getMessage() + ")");
      }
    }
    throw new IOException(
        "tried " + String.join(", ", failures) + ". MCCL_SOCKET_IFNAME selects the interfaces");
  }

  private static Connection dial(
      InetSocketAddress address,
      int timeoutMillis,
      Secret secret,
      Connection.Handler handler,
      Deadline deadline)
      throws IOException {
    CompletableFuture<Connection> made = new CompletableFuture<>();
    ChannelFuture connecting =
        new Bootstrap()
            .group(THREAD)
            .channel(EpollSocketChannel.class)
            .option(ChannelOption.ALLOCATOR, UnpooledByteBufAllocator.DEFAULT)
            .option(ChannelOption.TCP_NODELAY, true)
            .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, timeoutMillis)
            .handler(
                initializer(
                    channel -> made.complete(new Connection(channel, secret, true, handler))))
            .connect(address);
    try {
      deadline.await(connecting);
      return deadline.await(made.thenCompose(Connection::whenOpen));
    } catch (IOException | RuntimeException e) {
      connecting.channel().close();
      throw e;
    }
  }

  private static ChannelInitializer<Channel> initializer(Consumer<Channel> setUp) {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        setUp.accept(channel);
      }
    };
  }
}
