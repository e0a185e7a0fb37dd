package io.jccl.dl4j;

import io.jccl.Communicator;
import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.sync.UpdateSynchronizer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;

/**
 * Makes a network's plain {@code fit} data-parallel. Each step is that of one network on all ranks'
 * batches joined, whatever their sizes, and leaves the same bits on every rank.
 *
 * <pre>{@code
 * try (GradientSync sync = GradientSync.attach(network, communicator)) {
 *   network.fit(batches, epochs);
 * }
 * }</pre>
 *
 * <p>With an iterator, ranks may have different numbers of batches, or none. A loop over {@code
 * fit(DataSet)} needs {@link #catchUp} for that. Use it from the thread that trains.
 *
 * <p>The replicas are compared every 100 steps, after each epoch and in {@link #catchUp}. If they
 * differ, the call throws IllegalStateException on every rank.
 */
public final class GradientSync implements AutoCloseable {
  private final UpdateSynchronizer synchronizer;
  private boolean closed;

  private GradientSync(Network network, Communicator communicator) {
    if (UpdateSynchronizer.isAttached(network)) {
      throw new IllegalStateException("The network already has a GradientSync; close that first");
    }
    synchronizer = new UpdateSynchronizer(network, communicator);
  }

  /**
   * Gives the network rank 0's weights, updater state, iteration count and epoch count, and syncs
   * it until {@link #close}. Every rank must call it. Set the network's listeners first, or use
   * {@code addListeners}: after a later {@code setListeners}, training throws
   * IllegalStateException.
   *
   * <p>Every rank but 0 derives a new seed for its thread's ND4J generator from the present one, so
   * that dropout differs between the ranks.
   *
   * @throws IllegalArgumentException if the ranks' networks differ in more than their seeds, or
   *     have an optimiser or layer that cannot be synced; or if, on ND4J's CUDA backend, the
   *     network is not on {@link Communicator#gpu}
   */
  public static GradientSync attach(MultiLayerNetwork network, Communicator communicator) {
    return new GradientSync(new LayerStack(network), communicator);
  }

  /** As {@link #attach(MultiLayerNetwork, Communicator)}, for a graph. */
  public static GradientSync attach(ComputationGraph network, Communicator communicator) {
    return new GradientSync(new Graph(network), communicator);
  }

  /**
   * Says that this rank is out of batches: it applies the steps that the others still take, and
   * returns when every rank has called this. {@code fit} on an iterator calls it after each epoch.
   */
  public void catchUp() {
    requireOpen().catchUp();
  }

  /**
   * Catches up, then compares checksums of all ranks' weights and updater state.
   *
   * @throws IllegalStateException on every rank if they differ, naming the ranks
   */
  public void verifyReplicas() {
    requireOpen().verifyReplicas();
  }

  private UpdateSynchronizer requireOpen() {
    if (closed) {
      throw new IllegalStateException("This GradientSync is closed");
    }
    return synchronizer;
  }

  /**
   * Lets the network train alone again. It waits for no rank, and leaves the communicator open.
   *
   * @throws IllegalStateException if the network took steps that were not synced, which it does
   *     once both its listeners and its updater have been replaced
   */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      synchronizer.detach();
    }
  }
}
