package io.jccl.transports.bootstrap;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Stands on loopback between a dialer and a listener, passes their bytes on, and keeps them. */
final class RecordingProxy implements AutoCloseable {
  /** What the relay makes of each of its two sockets. */
  interface Wrapper {
    Socket wrap(Socket socket, boolean towardsListener) throws Exception;
  }

  final ByteArrayOutputStream fromDialer = new ByteArrayOutputStream();
  final ByteArrayOutputStream fromListener = new ByteArrayOutputStream();

  private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();

  private interface Work {
    void run() throws Exception;
  }

  /** It hangs up on the first {@code dropped} connections. */
  RecordingProxy(Endpoint listener, int dropped, Wrapper wrapper) throws IOException {
    InetSocketAddress target = listener.addresses().get(0);
    untilClosed(
        () -> {
          for (int i = 0; i < dropped; i++) {
            server.accept().close();
          }
          sockets.add(server.accept());
          sockets.add(new Socket(target.getAddress(), target.getPort()));
          Socket dialer = wrapper.wrap(sockets.get(0), false);
          Socket onward = wrapper.wrap(sockets.get(1), true);
          untilClosed(() -> copy(dialer, onward, fromDialer));
          copy(onward, dialer, fromListener);
        });
  }

  private static void untilClosed(Work work) {
    new Thread(
            () -> {
              try {
                work.run();
              } catch (Exception closed) {
                // The test judges by what the two ends saw.
              }
            })
        .start();
  }

  private static void copy(Socket from, Socket to, ByteArrayOutputStream kept) throws IOException {
    byte[] buffer = new byte[4096];
    for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
      kept.write(buffer, 0, count);
      to.getOutputStream().write(buffer, 0, count);
    }
    to.close();
  }

  Endpoint endpoint() {
    return new Endpoint(List.of((InetSocketAddress) server.getLocalSocketAddress()));
  }

  @Override
  public void close() throws IOException {
    server.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
