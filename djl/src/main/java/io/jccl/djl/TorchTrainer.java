package io.jccl.djl;

import io.jccl.JcclException;
import io.jccl.djl.internal.ml.TorchProbe;
import io.jccl.djl.internal.network.OpenNetwork;
import io.jccl.djl.internal.replica.LossFunction;
import io.jccl.djl.internal.replica.Losses;
import io.jccl.djl.internal.replica.TrainableTorchNetwork;
import io.jccl.ml.DataFrameTrainer;
import io.jccl.training.TrainingProgress;
import io.jccl.training.TrainingReport;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Trains a PyTorch network on a DataFrame, with one replica on each rank. The network takes a
 * tensor with a batch of rows for each input, and returns their raw scores in one for each output.
 * The setters change this trainer and return it. The default seed is 0.
 */
public final class TorchTrainer extends DataFrameTrainer<TorchTrainer> {
  private Losses losses = Losses.of(LossFunction.CROSS_ENTROPY);
  private int segmentSteps;
  private TorchOptimizer optimizer = TorchOptimizer.adam(0.001);
  private Consumer<TrainingProgress> onProgress = progress -> {};

  /** Makes a trainer with the defaults that each setter states. */
  public TorchTrainer() {}

  /**
   * Sets the loss by its name in {@code torch.nn.functional}: {@code cross_entropy}, which is the
   * default, {@code binary_cross_entropy_with_logits}, {@code mse_loss}, {@code l1_loss} or {@code
   * huber_loss}. Give one for all outputs, or one for each in their order. A sequence's loss is the
   * sum over its steps.
   */
  public TorchTrainer loss(String name, String... further) {
    Stream<String> names = Stream.concat(Stream.of(name), Stream.of(further));
    return losses(Losses.of(names.map(LossFunction::named).toArray(LossFunction[]::new)));
  }

  TorchTrainer losses(Losses value) {
    losses = value;
    return this;
  }

  /**
   * Updates the weights after each segment of so many steps of a batch's sequences, and
   * backpropagates within a segment alone. The network takes its recurrent state in a last,
   * optional argument named {@code state}, and returns the new state after its outputs.
   */
  public TorchTrainer truncatedBptt(int steps) {
    if (steps < 1) {
      throw new IllegalArgumentException("truncatedBptt must be at least 1, but is " + steps);
    }
    segmentSteps = steps;
    return this;
  }

  /** Sets the optimizer, which each fit starts anew. The default is Adam at the rate 0.001. */
  public TorchTrainer optimizer(TorchOptimizer value) {
    optimizer = value;
    return this;
  }

  /**
   * Sets a listener, which is called on the thread of {@code fit} after each epoch, and about once
   * a second within one. If it throws, training is cancelled.
   */
  public TorchTrainer onProgress(Consumer<TrainingProgress> listener) {
    onProgress = listener;
    return this;
  }

  /**
   * Trains on from the network's weights, and returns a new network. If training fails, the error
   * says where the last checkpoint is.
   *
   * @throws IllegalArgumentException if a column, a row, a setting, the network or a checkpoint is
   *     invalid
   * @throws IllegalStateException if the cluster cannot run the ranks; the message gives the fix
   * @throws JcclException if a rank fails, with what it threw as the cause, or too many are lost
   */
  public TorchFit fit(TorchNetwork network, Dataset<Row> data) {
    try (OpenNetwork open = network.stored().open();
        var model = new TrainableTorchNetwork(open, losses, optimizer.settings(), segmentSteps)) {
      TrainingReport summary =
          train(model, new TorchProbe(open, losses, segmentSteps > 0), data, onProgress::accept);
      return new TorchFit(new TorchNetwork(model.result()), summary);
    }
  }
}
