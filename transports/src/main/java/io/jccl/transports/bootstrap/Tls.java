package io.jccl.transports.bootstrap;

import io.jccl.JcclException;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.List;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * The JDK's TLS 1.3, with a key pair that lives and ends in this process's memory. Any certificate
 * passes here, since the {@link SecretHandshake} then proves that it belongs to a rank.
 */
final class Tls {
  private static @Nullable Tls ofProcess;

  private final SslContext serverContext;
  private final SslContext clientContext;

  private Tls() throws GeneralSecurityException, SSLException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(256);
    KeyPair keys = generator.generateKeyPair();
    serverContext =
        build(SslContextBuilder.forServer(keys.getPrivate(), MinimalCertificate.certificate(keys)));
    clientContext =
        build(
            SslContextBuilder.forClient()
                .trustManager(InsecureTrustManagerFactory.INSTANCE)
                .endpointIdentificationAlgorithm(null));
  }

  private static SslContext build(SslContextBuilder builder) throws SSLException {
    return builder
        .sslProvider(SslProvider.JDK)
        .protocols("TLSv1.3")
        .ciphers(List.of("TLS_AES_128_GCM_SHA256"))
        .build();
  }

  /**
   * Returns this process's instance. The first call generates the key pair, which is too slow for
   * the {@linkplain ControlNetwork#THREAD network thread}.
   */
  static synchronized Tls ofProcess() {
    if (ofProcess == null) {
      try {
        ofProcess = new Tls();
      } catch (GeneralSecurityException | SSLException e) {
        throw new JcclException("JCCL_TLS is on, but this JDK cannot set TLS 1.3 up: " + e, e);
      }
    }
    return ofProcess;
  }

  SslHandler newHandler(Channel channel, boolean client) {
    SslHandler handler = (client ? clientContext : serverContext).newHandler(channel.alloc());
    // The handshake needs no timeout of its own: HandshakeLimiter bounds a server's wait, and the
    // deadline a client's.
    handler.setHandshakeTimeoutMillis(0);
    return handler;
  }

  /**
   * Returns the server's certificate as this end saw it. TLS has proved that the server holds its
   * private key.
   */
  static byte[] serverCertificate(ChannelPipeline pipeline, boolean client)
      throws GeneralSecurityException, SSLException {
    SSLSession session = pipeline.get(SslHandler.class).engine().getSession();
    return (client ? session.getPeerCertificates() : session.getLocalCertificates())
        [0].getEncoded();
  }
}
