package io.jccl.transports.bootstrap;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.jccl.internal.settings.Settings;
import io.jccl.spi.Deadline;
import io.jccl.spi.Launcher;
import io.jccl.transports.bootstrap.ControlMessage.LinkMessage;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A listener, and all that may come to it. After each test a rank must still get in. */
class ControlConnectionTest implements ControlConnection.Handler {
  private static final String TEXT = "what one rank tells another";

  private final BlockingQueue<ControlMessage> heard = new LinkedBlockingQueue<>();
  private final List<AutoCloseable> opened = new ArrayList<>();
  private Secret secret;
  private Endpoint listener;

  @Override
  public void onMessage(ControlConnection connection, ControlMessage message) {
    heard.add(message);
  }

  @Override
  public void onEnd(ControlConnection connection) {}

  private void listen(boolean tls) {
    secret = Secret.random(tls);
    var sockets = ControlNetwork.listen(Settings.resolve(Map.of(), Launcher.NONE), secret, this);
    opened.add(sockets::close);
    listener = sockets.endpoint();
  }

  private <T extends AutoCloseable> T kept(T resource) {
    opened.add(resource);
    return resource;
  }

  private ControlConnection dial(Endpoint endpoint, Secret known, int seconds) throws IOException {
    var deadline = new Deadline(Duration.ofSeconds(seconds), () -> {});
    ControlConnection connection = ControlNetwork.dial(endpoint, null, known, this, deadline);
    opened.add(connection::close);
    return connection;
  }

  private void assertGetsThrough(Endpoint endpoint) throws Exception {
    dial(endpoint, secret, 600).send(new LinkMessage(0, TEXT.getBytes(ISO_8859_1)));
    assertThat(((LinkMessage) heard.take()).bytes()).asString(ISO_8859_1).isEqualTo(TEXT);
  }

  @AfterEach
  void nothingElseWasHeardAndARankStillGetsIn() throws Exception {
    assertThat(heard).isEmpty();
    assertGetsThrough(listener);
    for (AutoCloseable resource : opened) {
      resource.close();
    }
  }

  private Socket socketWithoutSecret() throws IOException {
    InetSocketAddress address = listener.addresses().get(0);
    return kept(new Socket(address.getAddress(), address.getPort()));
  }

  /** A listener that hangs up with bytes unread resets the connection. */
  private static void assertDropped(Socket socket, byte[] sent) throws IOException {
    try {
      socket.getOutputStream().write(sent);
      assertThat(socket.getInputStream().readAllBytes().length).isLessThan(2 * Secret.BYTES + 1);
    } catch (SocketException reset) {
      assertThat(reset).hasMessageMatching(".*(reset|Broken pipe).*");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void garbageIsDropped(boolean tls) throws IOException {
    listen(tls);
    Random random = new Random(1);
    for (int length : new int[] {64, 1_000, 1 << 20}) {
      byte[] garbage = new byte[length];
      random.nextBytes(garbage);
      assertDropped(socketWithoutSecret(), garbage);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aWrongSecretIsToldSo(boolean tls) {
    listen(tls);
    assertThatIOException()
        .isThrownBy(() -> dial(listener, Secret.random(tls), 600))
        .withMessageContaining(listener + " (it has another secret)");
  }

  @Test
  void silentStrangersGiveWayToARankAndAreDroppedInTime() throws Exception {
    listen(false);
    List<Socket> silent = new ArrayList<>();
    while (silent.size() < HandshakeLimiter.MAX_WAITING + 10) {
      silent.add(socketWithoutSecret());
    }
    assertGetsThrough(listener);
    int awaited = Boolean.getBoolean("jccl.test.long") ? silent.size() : 10;
    for (Socket socket : silent.subList(0, awaited)) {
      assertDropped(socket, new byte[0]);
    }
  }

  @Test
  void aFrameOverTheLimitEndsTheConnectionAtItsLength() throws IOException {
    listen(false);
    Socket socket = socketWithoutSecret();
    byte[] nonce = Secret.randomBytes();
    var out = new DataOutputStream(socket.getOutputStream());
    out.write(nonce);
    out.write(secret.proof(true, socket.getInputStream().readNBytes(32), nonce, new byte[0]));
    assertThat(socket.getInputStream().readNBytes(32)).isNotEqualTo(new byte[32]);
    out.writeInt(ControlConnection.MAX_BYTES_TO_SERVER + 1);
    assertThat(socket.getInputStream().read()).isEqualTo(-1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRecordingHasNoSecretAndGetsNobodyIn(boolean tls) throws Exception {
    listen(tls);
    RecordingProxy relay =
        kept(new RecordingProxy(listener, 0, (socket, towardsListener) -> socket));
    assertGetsThrough(relay.endpoint());
    String seen = relay.fromDialer.toString(ISO_8859_1) + relay.fromListener.toString(ISO_8859_1);
    String key = new String(Base64.getUrlDecoder().decode(secret.encode()), ISO_8859_1);
    assertThat(seen).doesNotContain(key, secret.encode());
    assertThat(seen.contains(TEXT)).as("readable").isEqualTo(!tls);

    Socket replay = socketWithoutSecret();
    replay.getOutputStream().write(relay.fromDialer.toByteArray());
    replay.getInputStream().readAllBytes();
  }

  @Test
  void aRelayThatEndsTlsWithItsOwnKeyIsFoundOut() throws Exception {
    listen(true);
    KeyPair keys = KeyPairGenerator.getInstance("EC").generateKeyPair();
    var context =
        (JdkSslContext)
            SslContextBuilder.forServer(keys.getPrivate(), MinimalCertificate.certificate(keys))
                .trustManager(InsecureTrustManagerFactory.INSTANCE)
                .sslProvider(SslProvider.JDK)
                .build();
    RecordingProxy.Wrapper decrypting =
        (socket, towardsListener) -> {
          var factory = context.context().getSocketFactory();
          var secure = (SSLSocket) factory.createSocket(socket, null, 0, true);
          secure.setUseClientMode(towardsListener);
          return secure;
        };
    RecordingProxy relay = kept(new RecordingProxy(listener, 0, decrypting));
    assertThatIOException()
        .isThrownBy(() -> dial(relay.endpoint(), secret, 600))
        .withMessageContaining("another secret");
    assertThat(relay.fromDialer.size()).as("nonce and proof").isEqualTo(2 * Secret.BYTES);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRankThatWasDroppedDialsAgain(boolean tls) throws Exception {
    listen(tls);
    assertGetsThrough(
        kept(new RecordingProxy(listener, 2, (socket, towardsListener) -> socket)).endpoint());
  }

  private ServerSocket deaf() throws IOException {
    return kept(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
  }

  /** Linux ignores a connection request while the queue of a listener is full. */
  private String blackHole() throws IOException {
    ServerSocket full = deaf();
    kept(new Socket(full.getInetAddress(), full.getLocalPort()));
    kept(new Socket(full.getInetAddress(), full.getLocalPort()));
    return "127.0.0.1:" + full.getLocalPort();
  }

  /** One after the other, the first alone would take 100 s. */
  @Test
  void addressesThatDoNotAnswerHoldNoOtherUp() throws Exception {
    listen(false);
    assertGetsThrough(Endpoint.parse(blackHole() + "," + blackHole() + "," + listener));
  }

  @Test
  void theErrorHasEachAddressWithItsReason() throws Exception {
    listen(false);
    String hole = blackHole();
    Socket unlistened = kept(new Socket());
    unlistened.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    String closed = "127.0.0.1:" + unlistened.getLocalPort();
    String silent = "127.0.0.1:" + deaf().getLocalPort();
    assertThatIOException()
        .isThrownBy(() -> dial(Endpoint.parse(hole + "," + closed + "," + silent), secret, 2))
        .withMessageContainingAll(
            hole + " (no answer",
            "Connection refused",
            silent + " (it accepts, but says nothing)",
            "HCCL_CONNECT_TIMEOUT",
            "MCCL_SOCKET_IFNAME",
            "JCCL_PORT_RANGE");
  }
}
