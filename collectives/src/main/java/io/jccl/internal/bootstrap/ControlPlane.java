package io.jccl.internal.bootstrap;

import io.jccl.internal.failure.Fault;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.DataSocket;
import java.io.IOException;
import java.util.List;

/** One rank's connections to its peers, for everything but the data of calls. It is thread-safe. */
public interface ControlPlane extends AutoCloseable {
  /** Names the communicator in logs. It is equal on all ranks, and tells nothing of the secret. */
  String communicatorId();

  /** What each rank has told of itself, in rank order. */
  List<Member> members();

  /**
   * The network interfaces that this rank listens on, as {@link Bootstrap#interfaces} gave them.
   */
  List<String> interfaces();

  /** Sends to the peer's {@link Bootstrap.Listener}, in order. It blocks only to connect. */
  void send(int peer, int linkId, byte[] bytes) throws IOException;

  /**
   * Opens a TCP connection whose ends have both proved that they know the communicator's secret.
   * The caller owns the socket. Both ranks call this, and neither may write until it knows that the
   * other's call has returned.
   *
   * @param number tells apart the sockets of one pair
   * @param nic the position in {@link #interfaces} of the interface to prefer here
   * @param peerNic the position of the interface to prefer at the peer
   */
  DataSocket openSocket(int peer, int number, int nic, int peerNic) throws IOException;

  /**
   * Opens the rendezvous of a communicator that is split from this one. Its secret follows from
   * this one's and the label, so that only its address has to travel.
   */
  Bootstrap.Rendezvous openChildRendezvous(String label, Settings settings);

  /** The id of the rendezvous that some rank opened under this label. */
  String childId(String label, String address);

  /** Tells every connected rank of a failure. Each passes it on, so it reaches all. */
  void spread(Fault fault);

  /**
   * Sends these statuses to every connected rank, unless later ones of the same key replace them
   * first.
   */
  void gossip(RankStatuses statuses);

  /** Whether a peer has closed in good order, and all that it sent has been delivered. */
  boolean hasLeft(int peer);

  /**
   * Tells the peers that this rank is closing, so that they do not take the end of the connections
   * for a crash.
   */
  @Override
  void close();
}
