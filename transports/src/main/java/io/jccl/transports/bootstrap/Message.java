package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.Roll;
import java.util.ArrayList;
import java.util.HashMap;

/** All that control connections carry. Kryo writes the collections by their exact classes. */
@SuppressWarnings("NonApiType")
sealed interface Message {

  /** To the meeting point: a rank has come. */
  record Join(int rank, int size, Seat seat, HashMap<String, String> terms, long heartbeatMillis)
      implements Message {}

  /** A rank, and the {@link Endpoint} where it listens. */
  record Seat(Member member, String endpoint) {}

  /** From the meeting point: all have come. */
  record Table(ArrayList<Seat> seats) implements Message {}

  /** To the meeting point: this rank is connected to its neighbour. And back: so are all. */
  record Ready() implements Message {}

  /** To the meeting point: this rank's time is up. It answers with who is missing. */
  record GiveUp(String why) implements Message {}

  /** To the meeting point: this rank has waited long. And back, once: for whom. */
  record Stall(String text) implements Message {}

  /** To the meeting point: this rank cannot connect to its neighbour. */
  record Unreachable(int peer, String why) implements Message {}

  /** The communicator has failed, or will not start. */
  record Failure(Fault fault) implements Message {}

  record Gossip(Roll roll) implements Message {}

  /** Asks for a {@link Pong}, as a sign of life. */
  record Ping() implements Message {}

  record Pong() implements Message {}

  /** Opens a control connection between ranks. */
  record Hello(int from, int to) implements Message {}

  /** Opens a connection that will carry a link's data, and nothing more of this protocol. */
  record DataHello(int from, int to, int number) implements Message {}

  /** For the negotiation of a link. */
  record Parcel(int lane, byte[] bytes) implements Message {}

  record Goodbye() implements Message {}
}
