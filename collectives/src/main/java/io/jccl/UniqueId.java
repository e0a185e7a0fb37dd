package io.jccl;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.util.Map;

/**
 * The address and the secret by which the ranks of one communicator find each other. One process, a
 * rank or not, creates it and hands {@link #encode} to every rank. It listens until they have all
 * joined, or until it is closed.
 */
public final class UniqueId implements AutoCloseable {
  private final Bootstrap.Rendezvous rendezvous;

  private UniqueId(Bootstrap.Rendezvous rendezvous) {
    this.rendezvous = rendezvous;
  }

  /** Listens on the interfaces that {@code MCCL_SOCKET_IFNAME} selects. */
  public static UniqueId create() {
    return create(Map.of(), Launcher.NONE);
  }

  /** Takes settings as {@link Communicator#join(String, int, int, Map, Launcher)} does. */
  public static UniqueId create(Map<String, String> options, Launcher launcher) {
    return new UniqueId(Bootstrap.load().open(Settings.resolve(options, launcher)));
  }

  /** The string for {@link Communicator#join}. It holds the job's secret: keep it out of logs. */
  public String encode() {
    return rendezvous.id();
  }

  /** Stops listening. Ranks that are still joining fail; those that have joined are unaffected. */
  @Override
  public void close() {
    rendezvous.close();
  }
}
