package io.jccl.internal.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.settings.Settings;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;

/**
 * Lets the ranks of a communicator find each other, and gives each its {@link ControlPlane}. The
 * {@code transports} module provides it as a service, so that this module opens no socket.
 */
public interface Bootstrap {

  static Bootstrap load() {
    return Descriptors.explainIfRanOut(
            ServiceLoader.load(Bootstrap.class, Bootstrap.class.getClassLoader())::findFirst)
        .orElseThrow(
            () -> new JcclException("JCCL needs io.jccl:jccl-transports on the class path"));
  }

  /** The names of the interfaces that a rank with these settings listens on, in order. */
  List<String> interfaces(Settings settings);

  /** Loads the code that joining needs, without listening or connecting. */
  default void preload() {}

  /** Opens, in this process, the rendezvous for the ranks of one communicator. */
  Rendezvous open(Settings settings);

  /** Returns once all ranks have come to the rendezvous that {@code id} names. */
  ControlPlane join(String id, JoinRequest request, Settings settings, Listener listener);

  /** Returns what connects the ranks of an elastic job to its coordinator. */
  CoordinatorNetwork coordinatorNetwork();

  /**
   * The place where the ranks of one communicator exchange their addresses. It closes by itself
   * once all have joined.
   */
  interface Rendezvous extends AutoCloseable {
    /** The unique id, which holds the rendezvous's addresses and the communicator's secret. */
    String id();

    /** The rendezvous's addresses, without the secret. */
    String address();

    @Override
    void close();
  }

  /**
   * A rank's request to join.
   *
   * @param terms the rank's {@link Terms}
   */
  record JoinRequest(int rank, int size, Member member, Map<String, String> terms) {}

  /** Receives what the other ranks send. The network thread calls it, so no method may block. */
  interface Listener {
    void onMessage(int peer, int linkId, byte[] bytes);

    void onFailure(Fault fault);

    void onStatuses(RankStatuses statuses);

    /** A peer has closed, died or fallen silent, and will add nothing to the status gossip. */
    void onGone(int peer);

    /** Joining has taken long, and the report says who is missing. Only one rank hears this. */
    void onStall(String report);

    /** Gives a line for the log about what the bootstrap is doing. */
    void onEvent(String text);

    /** Throws to end a wait. Every wait of the bootstrap calls this, on the waiting thread. */
    void checkAlive();
  }
}
