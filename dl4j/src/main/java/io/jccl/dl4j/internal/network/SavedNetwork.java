package io.jccl.dl4j.internal.network;

import java.io.Serializable;

/**
 * What a rank needs to build its replica. The weights and the updater's state are not part of it:
 * they follow in pieces.
 *
 * @param configuration DL4J's JSON
 */
public record SavedNetwork(Network.Kind kind, String configuration, long weightCount)
    implements Serializable {

  public static SavedNetwork of(Network network) {
    return new SavedNetwork(network.kind(), network.configuration(), network.model().numParams());
  }
}
