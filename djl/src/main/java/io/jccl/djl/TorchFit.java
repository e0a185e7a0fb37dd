package io.jccl.djl;

import io.jccl.training.TrainingReport;

/** What a {@link TorchTrainer} gives back. */
public final class TorchFit {
  private final TorchNetwork network;
  private final TrainingReport summary;

  TorchFit(TorchNetwork network, TrainingReport summary) {
    this.network = network;
    this.summary = summary;
  }

  /** Returns the trained network. */
  public TorchNetwork network() {
    return network;
  }

  public TrainingReport summary() {
    return summary;
  }
}
