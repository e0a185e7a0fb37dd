package io.jccl.transports.bootstrap;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.net.ProtocolException;
import java.security.MessageDigest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Makes both ends of a connection prove that they know the communicator's {@link Secret}, before
 * anything else is parsed. Each sends a random nonce, and then an HMAC of both nonces: the secret
 * does not travel, and a recording is of no use. Under TLS the HMAC also covers the server's
 * certificate, so nobody can relay the connection and read it.
 *
 * <p>The server proves last. A client without the secret thus gets no proof, and a client that gets
 * one knows that it was accepted.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel.
final class SecretHandshake extends ByteToMessageDecoder {
  private final Secret secret;
  private final boolean client;
  private final CompletableFuture<?> proved;
  private final byte[] nonce = Secret.randomBytes();
  private byte @Nullable [] theirNonce;

  /**
   * {@code proved} is completed on the network thread, before any later byte is passed on. A wrong
   * secret fails it with a {@link ProtocolException}.
   */
  SecretHandshake(Secret secret, boolean client, CompletableFuture<?> proved) {
    this.secret = secret;
    this.client = client;
    this.proved = proved;
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    send(context, nonce);
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out)
      throws Exception {
    if (proved.isDone()) {
      in.skipBytes(in.readableBytes());
      return;
    }
    if (in.readableBytes() < Secret.BYTES) {
      return;
    }
    byte[] received = new byte[Secret.BYTES];
    in.readBytes(received);
    byte[] certificate =
        secret.needsTls() ? Tls.serverCertificate(context.pipeline(), client) : new byte[0];
    if (theirNonce == null) {
      theirNonce = received;
      if (client) {
        send(context, secret.proof(true, received, nonce, certificate));
      }
      return;
    }
    boolean right =
        MessageDigest.isEqual(received, secret.proof(!client, nonce, theirNonce, certificate));
    if (!client) {
      // If the client's proof is wrong, the server sends zeros in place of its own proof. The
      // client then knows that the secrets differ, and does not retry as it would after a dropped
      // connection.
      byte[] zeros = new byte[Secret.BYTES];
      send(context, right ? secret.proof(false, theirNonce, nonce, certificate) : zeros);
    }
    if (right && proved.complete(null)) {
      context.pipeline().remove(this);
    } else {
      proved.completeExceptionally(new ProtocolException("it has another secret"));
      context.close();
    }
  }

  private static void send(ChannelHandlerContext context, byte[] bytes) {
    context.writeAndFlush(Unpooled.wrappedBuffer(bytes));
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) throws Exception {
    proved.completeExceptionally(new IOException("it hung up before it proved the secret"));
    super.channelInactive(context);
  }
}
