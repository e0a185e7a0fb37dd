package io.jccl.dl4j.internal.network;

import java.io.Serializable;

/**
 * A network on its way between JVMs.
 *
 * @param configuration DL4J's JSON
 */
public record SavedNetwork(Network.Kind kind, String configuration, NetworkState state)
    implements Serializable {

  public static SavedNetwork of(Network network) {
    return new SavedNetwork(network.kind(), network.configuration(), NetworkState.of(network));
  }

  public Network restore() {
    int weightBytes = state.weights().length;
    Network network =
        kind == Network.Kind.GRAPH
            ? Graph.blank(configuration, weightBytes)
            : LayerStack.blank(configuration, weightBytes);
    state.applyTo(network);
    return network;
  }
}
