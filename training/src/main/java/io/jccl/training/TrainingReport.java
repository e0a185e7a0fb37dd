package io.jccl.training;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * How a fit went. Epochs and steps count from its start, and include those that a checkpoint held.
 * Only JCCL's own classes may implement this interface, and those inside it.
 */
public interface TrainingReport extends Serializable {
  /**
   * Returns the names of the feature columns, or of their elements where ML attributes have those.
   */
  List<String> featureNames();

  String label();

  /** Returns the name of each class, if the label's ML attribute has them; else empty. */
  List<String> classes();

  /** Returns the number of values that the feature columns give. */
  int features();

  List<? extends EpochReport> epochs();

  /** Returns the training loss at up to 1000 points, each a mean over the steps since the last. */
  List<? extends CurvePoint> lossCurve();

  /** Returns the ranks that finished, in order. Their times leave out those before a restart. */
  List<? extends RankReport> ranks();

  /**
   * Returns the epoch whose weights the network has: the best one under early stopping, and
   * otherwise the last.
   */
  int bestEpoch();

  boolean stoppedEarly();

  /** Returns the steps that were left out for a gradient that was not finite. */
  int skippedSteps();

  /** Returns how often the ranks were started again after one was lost. */
  int restarts();

  /**
   * Returns the step of the checkpoint from which the last attempt resumed, or 0 if it resumed from
   * none.
   */
  long resumedFromStep();

  /** Returns a line of text that names the transports and kernels that rank 0 uses. */
  String connection();

  /** Returns the time of the whole call, on the driver. */
  double seconds();

  /** Returns what the driver has also logged, such as a damaged checkpoint. */
  List<String> warnings();

  /**
   * Returns a report with the loss curves, each rank's times, the network and the settings: one
   * HTML page, to write as UTF-8.
   */
  String toHtml();

  /** One epoch, on all ranks. */
  interface EpochReport extends Serializable {
    /** Returns its number, from 1. */
    int number();

    long lastStep();

    /** Returns the rows that it trained on. */
    long rows();

    /** Returns the loss while training, as a mean over the rows. */
    double loss();

    /** As {@link TrainingProgress#validation}. */
    Map<String, Double> validation();

    double seconds();
  }

  /** A point of the loss curve. */
  interface CurvePoint extends Serializable {
    long step();

    double loss();
  }

  /** Where a rank ran, and what its time went on. */
  interface RankReport extends Serializable {
    int rank();

    String host();

    String executor();

    /** Returns its training rows. */
    long rows();

    /** Returns the bytes of rows that it kept on disk, past the memory budget. */
    long spilledBytes();

    /** Returns the time for reading and spreading the rows, and for waiting for batches. */
    double inputSeconds();

    /** Returns the time for running the network, and for the updates. */
    double computeSeconds();

    /** Returns the time in collective calls, which includes waiting for slower ranks. */
    double communicationSeconds();

    /**
     * Returns the time for loading the network's state at the start, saving checkpoints, and
     * sending the trained state to the driver.
     */
    double checkpointSeconds();
  }
}
