package io.jccl.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.nn.Block;
import io.jccl.Communicator;
import io.jccl.djl.internal.network.Libtorch;
import io.jccl.djl.internal.replica.BlockSynchronizer;
import java.util.function.Supplier;

/**
 * Makes your own DJL loop data-parallel. Each step is that of one Block on all ranks' batches
 * joined, whatever their sizes, and leaves the same bits on every rank, in the buffers too.
 *
 * <pre>{@code
 * try (TorchGradientSync sync = TorchGradientSync.attach(block, communicator)) {
 *   for (Batch batch : batches) {
 *     sync.backward(() -> loss.evaluate(batch.getLabels(), trainer.forward(batch.getData())));
 *     sync.average(batch.getSize());
 *     trainer.step();
 *   }
 *   while (sync.average(0) > 0) {
 *     trainer.step(); // Other ranks have more batches.
 *   }
 * }
 * }</pre>
 *
 * <p>Use it from the thread that trains. The replicas are compared every 100 steps, and when no
 * rank has rows. If they differ, the call throws IllegalStateException on every rank.
 */
public final class TorchGradientSync implements AutoCloseable {
  private static final int STEPS_BETWEEN_COMPARISONS = 100;

  private final BlockSynchronizer synchronizer;
  private long steps;
  private boolean closed;

  private TorchGradientSync(BlockSynchronizer synchronizer) {
    this.synchronizer = synchronizer;
  }

  /**
   * Gives an initialized Block rank 0's parameters and buffers. Every rank must call it, and use an
   * optimizer with the same settings and state. Get the Block of a TorchScript file from {@link
   * TorchNetwork#newBlock}.
   *
   * @throws IllegalArgumentException if the ranks' Blocks differ in their structure, or have
   *     nothing to train
   */
  public static TorchGradientSync attach(Block block, Communicator communicator) {
    return new TorchGradientSync(new BlockSynchronizer(block, communicator));
  }

  /**
   * Runs a forward pass that returns a loss, adds that loss's gradient to the parameters', and
   * returns the loss. DJL's GradientCollector does the same, but for only one rank in a JVM.
   */
  public NDArray backward(Supplier<NDArray> forwardPass) {
    requireOpen();
    NDArray loss = Libtorch.withGradients(true, forwardPass);
    Libtorch.backward(loss);
    return loss;
  }

  /**
   * Replaces the gradients, which must be of the mean loss of this rank's rows, with those of the
   * mean loss of all ranks' rows. It averages the buffers too. Every rank must call it.
   *
   * @param rows this rank's rows in this step, or 0 if it has run out of them
   * @return the rows of all ranks; every rank must then take a step, unless this is 0
   */
  public long average(int rows) {
    requireOpen();
    if (rows < 0) {
      throw new IllegalArgumentException("rows must be at least 0, but is " + rows);
    }
    long total = synchronizer.average(rows);
    if (total == 0 || ++steps % STEPS_BETWEEN_COMPARISONS == 0) {
      synchronizer.verify();
    }
    return total;
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("This TorchGradientSync is closed");
    }
  }

  /** Frees its memory. It waits for no rank, and leaves the Block and the communicator open. */
  @Override
  public void close() {
    closed = true;
    synchronizer.close();
  }
}
