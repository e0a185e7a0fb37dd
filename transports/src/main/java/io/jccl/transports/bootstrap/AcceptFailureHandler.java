package io.jccl.transports.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.log.Descriptors;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.function.Consumer;

/**
 * Reports that a server socket cannot accept a connection for lack of file descriptors. Netty would
 * only log that and try again, and the connecting rank would take this one for frozen.
 */
final class AcceptFailureHandler extends ChannelInboundHandlerAdapter {
  private final String owner;
  private final Consumer<Fault> onFailure;

  private AcceptFailureHandler(String owner, Consumer<Fault> onFailure) {
    this.owner = owner;
    this.onFailure = onFailure;
  }

  /**
   * Watches the sockets. The network thread calls {@code onFailure}, with a fault that names the
   * owner.
   */
  static void watch(ControlNetwork.ServerSockets sockets, String owner, Consumer<Fault> onFailure) {
    sockets
        .channels()
        .forEach(channel -> channel.pipeline().addLast(new AcceptFailureHandler(owner, onFailure)));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (Descriptors.ranOut(cause)) {
      String text = owner + " cannot accept a connection";
      onFailure.accept(Fault.of(Reason.OTHER, Descriptors.withRemedy(text)));
    } else {
      context.fireExceptionCaught(cause);
    }
  }
}
