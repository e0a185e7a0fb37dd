package io.jccl.transports.bootstrap;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Has both ends prove the secret before anything else is parsed. Each sends a random nonce, and
 * then an HMAC of both nonces: the secret does not travel, and a recording is of no use.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel.
final class Handshake extends ByteToMessageDecoder {
  private static final int LIMIT_SECONDS = 30;

  private final Secret secret;
  private final boolean dialer;
  private final CompletableFuture<?> proved;
  private final byte[] nonce = Secret.randomBytes();
  private byte @Nullable [] theirNonce;
  private @Nullable Future<?> timer;

  /** {@code proved} is completed on the network thread, before any later byte is passed on. */
  Handshake(Secret secret, boolean dialer, CompletableFuture<?> proved) {
    this.secret = secret;
    this.dialer = dialer;
    this.proved = proved;
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    timer =
        context
            .executor()
            .schedule(() -> refuse(context, "it stays silent"), LIMIT_SECONDS, TimeUnit.SECONDS);
    context.writeAndFlush(Unpooled.wrappedBuffer(nonce));
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
    if (proved.isDone()) {
      in.skipBytes(in.readableBytes());
      return;
    }
    if (in.readableBytes() < Secret.BYTES) {
      return;
    }
    byte[] received = new byte[Secret.BYTES];
    in.readBytes(received);
    if (theirNonce == null) {
      theirNonce = received;
      context.writeAndFlush(Unpooled.wrappedBuffer(secret.proof(dialer, received, nonce)));
    } else if (MessageDigest.isEqual(received, secret.proof(!dialer, nonce, theirNonce))) {
      proved.complete(null);
      context.pipeline().remove(this);
    } else {
      refuse(context, "it has another secret");
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) throws Exception {
    refuse(context, "it hung up before it proved the secret");
    super.channelInactive(context);
  }

  @Override
  protected void handlerRemoved0(ChannelHandlerContext context) {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  private void refuse(ChannelHandlerContext context, String reason) {
    proved.completeExceptionally(new IOException(reason));
    context.close();
  }
}
