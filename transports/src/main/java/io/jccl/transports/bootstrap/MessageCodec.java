package io.jccl.transports.bootstrap;

import com.esotericsoftware.kryo.io.Output;
import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.Roll;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.TreeMap;

/** Turns messages into bytes and back. Only the classes listed here can be read. */
final class MessageCodec {
  /** Enough for the table of the largest communicator. */
  static final int MOST_BYTES = 64 << 20;

  private static final List<Class<?>> CLASSES =
      List.of(
          Message.Join.class,
          Message.Failure.class,
          Message.Seat.class,
          Message.Table.class,
          Message.Ready.class,
          Message.GiveUp.class,
          Message.Unreachable.class,
          Message.Hello.class,
          Message.DataHello.class,
          Message.Parcel.class,
          Message.Goodbye.class,
          Message.Stall.class,
          Message.Gossip.class,
          Message.Ping.class,
          Message.Pong.class,
          Member.class,
          Fault.class,
          Reason.class,
          Roll.class,
          Roll.Topic.class,
          BitSet.class,
          TreeMap.class,
          ArrayList.class,
          HashMap.class,
          byte[].class);

  private static final WaryKryo KRYO = new WaryKryo();

  static {
    CLASSES.forEach(KRYO::register);
  }

  private MessageCodec() {}

  static synchronized byte[] encode(Message message) {
    Output output = new Output(256, MOST_BYTES);
    KRYO.writeClassAndObject(output, message);
    return output.toBytes();
  }

  static synchronized Message decode(byte[] bytes) {
    return (Message) KRYO.read(bytes);
  }
}
