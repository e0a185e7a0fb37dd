package io.jccl.transports.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.Roll;
import io.jccl.transports.bootstrap.Message.Seat;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** The bootstrap's parsers, for {@link io.jccl.tools.fuzz.Parser}. No socket is opened. */
public final class Wire {
  private static final String KEY = "k".repeat(42) + "A";
  private static final Secret SECRET = Secret.decode(KEY, false);
  private static final Seat SEAT =
      new Seat(
          new Member("h\u00f6st", "", "node", "p", "0,PHB:12.5", "", 7), "127.0.0.1:7,[::1]:8");
  private static final Message TABLE = new Message.Table(new ArrayList<>(List.of(SEAT, SEAT)));

  private Wire() {}

  public static List<byte[]> messages() {
    Roll roll = new Roll.Key(Roll.Topic.FAILURE, 3).blank();
    roll.answers().put("call 3", BitSet.valueOf(new long[] {5, 1}));
    return Stream.of(
            TABLE,
            new Message.Join(0, 2, SEAT, new HashMap<>(Map.of("a", "1", "b", "\u00e9")), 1_000),
            new Message.Failure(Fault.of(Reason.LOST, 1, "rank 1 has died")),
            new Message.Gossip(roll),
            new Message.DataHello(1, 0, 256),
            new Message.Parcel(1, new byte[] {1, 2, 3}),
            new Message.Ping())
        .map(MessageCodec::encode)
        .toList();
  }

  /** Any exception ends just that connection. The codec is shared, so it must come to no harm. */
  public static boolean readMessage(byte[] bytes) {
    try {
      MessageCodec.decode(bytes);
      return true;
    } catch (RuntimeException e) {
      assertThat(ExceptionUtils.indexOfType(e, Error.class)).isNegative();
      return false;
    } finally {
      assertThat(MessageCodec.decode(MessageCodec.encode(TABLE))).isEqualTo(TABLE);
    }
  }

  public static List<byte[]> streams() {
    var stream = Unpooled.buffer();
    messages().forEach(message -> stream.writeInt(message.length).writeBytes(message));
    return List.of(ByteBufUtil.getBytes(stream));
  }

  /** Sends the bytes to a listener in two parts: as a stranger, and then after a true proof. */
  public static boolean readStream(byte[] bytes) {
    assertThat(heardOf(bytes, false)).isEmpty();
    return !heardOf(bytes, true).isEmpty();
  }

  private static List<Message> heardOf(byte[] bytes, boolean proves) {
    List<Message> heard = new ArrayList<>();
    Connection.Handler handler =
        new Connection.Handler() {
          @Override
          public void onMessage(Connection connection, Message message) {
            heard.add(message);
          }

          @Override
          public void onEnd(Connection connection) {}
        };
    EmbeddedChannel channel =
        new EmbeddedChannel(
            Network.initializer(made -> new Connection(made, SECRET, false, handler)));
    if (proves) {
      byte[] theirs = ByteBufUtil.getBytes(channel.readOutbound());
      byte[] ours = new byte[Secret.BYTES];
      channel.writeInbound(
          Unpooled.wrappedBuffer(ours, SECRET.proof(true, theirs, ours, new byte[0])));
    }
    int half = bytes.length / 2;
    channel.writeInbound(Unpooled.copiedBuffer(bytes, 0, half));
    if (channel.isOpen()) {
      channel.writeInbound(Unpooled.copiedBuffer(bytes, half, bytes.length - half));
    }
    channel.finishAndReleaseAll();
    return heard;
  }

  public static List<byte[]> ids() {
    return Stream.of("jccl1:%s@127.0.0.1:7", "jccl1-tls:%s@127.0.0.2:65535,[::1]:8")
        .map(form -> form.formatted(KEY).getBytes(UTF_8))
        .toList();
  }

  /** An id survives being written again, and an error never shows its secret. */
  public static boolean readId(byte[] bytes) {
    Ticket ticket;
    try {
      ticket = Ticket.decode(new String(bytes, UTF_8));
    } catch (IllegalArgumentException e) {
      assertThat(ExceptionUtils.getStackTrace(e)).contains("unique id").doesNotContain(KEY);
      return false;
    }
    assertThat(Ticket.decode(ticket.encode()).meetingPoint()).isEqualTo(ticket.meetingPoint());
    return true;
  }
}
