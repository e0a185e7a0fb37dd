package io.jccl.dl4j.internal.network;

import java.io.Serializable;

/**
 * A network on its way between JVMs.
 *
 * @param configuration DL4J's JSON
 */
public record SavedNetwork(
    Network.Kind kind, String configuration, long weightCount, NetworkState state)
    implements Serializable {
  private static final int MOST_BYTES = Integer.MAX_VALUE - 8;

  /**
   * Makes no updater for a network that has none yet.
   *
   * @throws IllegalArgumentException if the weights or the updater's state fit in no array
   */
  public static SavedNetwork of(Network network) {
    long longest = Math.max(network.model().numParams(), Parameter.stateLengthOf(network));
    long bytes = longest * network.model().params().dataType().width();
    if (bytes > MOST_BYTES) {
      throw new IllegalArgumentException(
          "The trainer takes weights and updater state of up to 2 GiB each, but this network has %d bytes. Train it with GradientSync."
              .formatted(bytes));
    }
    byte[] updater = NetworkState.bytesOf(network.hasUpdater() ? network.updaterState() : null);
    return new SavedNetwork(
        network.kind(),
        network.configuration(),
        network.model().numParams(),
        NetworkState.of(network, updater));
  }
}
