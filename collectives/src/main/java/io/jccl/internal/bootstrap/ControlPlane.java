package io.jccl.internal.bootstrap;

import io.jccl.internal.settings.Settings;
import java.io.IOException;
import java.util.List;

/** One rank's connections for everything but data. Thread-safe. */
public interface ControlPlane extends AutoCloseable {
  /** Names the communicator in logs. It is equal on all ranks, and tells nothing of the secret. */
  String communicatorId();

  /** All ranks, in order. */
  List<Member> members();

  /** As {@link Bootstrap#interfaces} gave them. */
  List<String> interfaces();

  /** Sends to the peer's {@link Bootstrap.Listener}, in order. Blocks only to connect. */
  void send(int peer, int lane, byte[] bytes) throws IOException;

  /**
   * Makes a TCP connection on which the secret has been proved, and hands it over. Both ranks call
   * this, and neither may write until it knows that the other's call has returned.
   *
   * @param number tells apart the sockets of one pair
   * @param nic the interface to prefer here, and {@code peerNic} at the peer
   */
  DataSocket openSocket(int peer, int number, int nic, int peerNic) throws IOException;

  /**
   * Opens the meeting point of a communicator that is split from this one. Its secret follows from
   * this one's and the label, so that only its address has to travel.
   */
  Bootstrap.MeetingPoint openChildMeeting(String label, Settings settings);

  /** The id of the meeting point that some rank opened under this label. */
  String childId(String label, String address);

  /** Tells every connected rank of a failure. Each passes it on, so it reaches all. */
  void spread(Fault fault);

  /** Gives every connected rank this roll, or a later one of the same key. */
  void gossip(Roll roll);

  /** Whether a peer has said goodbye, and all that it sent has been delivered. */
  boolean hasLeft(int peer);

  /** Says goodbye, so that the peers do not take the end of the connections for a death. */
  @Override
  void close();
}
