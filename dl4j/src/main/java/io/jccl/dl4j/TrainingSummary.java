package io.jccl.dl4j;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * How a fit went. Epochs and steps count from its start, and include those that a checkpoint held.
 */
public sealed interface TrainingSummary extends Serializable permits Summary {
  /** The feature columns; for a vector whose ML attributes name its elements, those. */
  List<String> featureNames();

  String label();

  /** The name of each class, if the label's ML attribute has them; else empty. */
  List<String> classes();

  /** The number of values that the feature columns give. */
  int features();

  List<Epoch> epochs();

  /** The training loss at up to 1000 points, each a mean over the steps since the last. */
  List<Point> lossCurve();

  /** The ranks that finished, in order. Their times leave out those before a restart. */
  List<Rank> ranks();

  /** The epoch whose weights the network has: the last, but for early stopping. */
  int bestEpoch();

  boolean stoppedEarly();

  /** The steps that were left out for a gradient that was not finite. */
  int skippedSteps();

  /** How often the ranks were started again after a loss. */
  int restarts();

  /** The steps that the ranks that finished took over from a checkpoint. */
  long resumedFromStep();

  /** A line for people on rank 0's transports and kernels. */
  String connection();

  /** The time of the whole call, on the driver. */
  double seconds();

  /** What the driver has also logged, such as a damaged checkpoint. */
  List<String> warnings();

  /**
   * A report with the loss curves, each rank's times, the network and the settings: one HTML page,
   * to write as UTF-8.
   */
  String toHtml();

  /** One epoch, on all ranks. */
  sealed interface Epoch extends Serializable permits Summary.OfEpoch {
    /** From 1. */
    int number();

    long lastStep();

    /** The rows that it trained on. */
    long rows();

    /** DL4J's score while training, as a mean over the rows. */
    double loss();

    /** As {@link Progress#validation}. */
    Map<String, Double> validation();

    double seconds();
  }

  /** A point of the loss curve. */
  record Point(long step, double loss) implements Serializable {}

  /** Where a rank ran, and what its time went on. */
  sealed interface Rank extends Serializable permits Summary.OfRank {
    int rank();

    String host();

    String executor();

    /** Its training rows. */
    long rows();

    /** What it kept on disk, past the memory budget. */
    long spilledBytes();

    /** Reading and spreading the rows, and waiting for batches. */
    double inputSeconds();

    /** The passes through the network, and the updates. */
    double computeSeconds();

    /** Collectives, which includes waiting for slower ranks. */
    double communicationSeconds();

    /** Loading and saving the network's state: at the start, in checkpoints and at the end. */
    double checkpointSeconds();
  }
}
