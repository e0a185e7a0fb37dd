package io.jccl.internal.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.settings.Settings;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;

/** Lets ranks find each other. The {@code transports} module provides it. */
public interface Bootstrap {

  static Bootstrap load() {
    return Descriptors.namingTheLimit(
            ServiceLoader.load(Bootstrap.class, Bootstrap.class.getClassLoader())::findFirst)
        .orElseThrow(
            () -> new JcclException("JCCL needs io.jccl:jccl-transports on the class path"));
  }

  /** The names of the interfaces that a rank with these settings listens on, in order. */
  List<String> interfaces(Settings settings);

  /** Listens, in this process, for the ranks of one communicator. */
  MeetingPoint open(Settings settings);

  /** Returns once all ranks have come to the meeting point that {@code id} names. */
  ControlPlane join(String id, Application application, Settings settings, Listener listener);

  /** It closes by itself once the ranks have met. */
  interface MeetingPoint extends AutoCloseable {
    /** The addresses and the secret. */
    String id();

    /** The addresses alone. */
    String address();

    @Override
    void close();
  }

  /**
   * A rank's request to join.
   *
   * @param terms what all ranks must agree on, by name
   */
  record Application(int rank, int size, Member member, Map<String, String> terms) {}

  /** Hears from the other ranks. Called on the network thread, so nothing here may block. */
  interface Listener {
    void onMessage(int peer, int lane, byte[] bytes);

    void onFailure(Fault fault);

    void onRoll(Roll roll);

    /** A peer has closed, died or fallen silent, and will answer no roll. */
    void onGone(int peer);

    /** Joining has taken long; the report says who is missing. One rank hears this. */
    void onStall(String report);

    /** For the log. */
    void onEvent(String text);

    /** Called by every wait of the bootstrap, on the waiting thread; throws to end the wait. */
    void checkAlive();
  }
}
