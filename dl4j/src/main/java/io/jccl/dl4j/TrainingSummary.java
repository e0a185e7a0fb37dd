package io.jccl.dl4j;

import java.io.Serializable;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * How a fit went. Epochs and steps count from its start, and include those that a checkpoint held.
 *
 * @param featureNames the feature columns; for a vector whose ML attributes name its elements,
 *     those
 * @param classes the name of each class, if the label's ML attribute has them; else empty
 * @param features the number of values that the feature columns give
 * @param lossCurve the training loss at up to 1000 points, each a mean over the steps since the
 *     last
 * @param ranks the ranks that finished, in order; their times leave out those before a restart
 * @param bestEpoch the epoch whose weights the network has: the last, but for early stopping
 * @param skippedSteps the steps that were left out for a gradient that was not finite
 * @param restarts how often the ranks were started again after a loss
 * @param resumedFromStep the steps that the ranks that finished took over from a checkpoint
 * @param connection a line for people on rank 0's transports and kernels
 * @param seconds the time of the whole call, on the driver
 * @param warnings what the driver has also logged, such as a damaged checkpoint
 */
public record TrainingSummary(
    List<String> featureNames,
    String label,
    List<String> classes,
    int features,
    List<Epoch> epochs,
    List<Point> lossCurve,
    List<Rank> ranks,
    int bestEpoch,
    boolean stoppedEarly,
    int skippedSteps,
    int restarts,
    long resumedFromStep,
    String connection,
    double seconds,
    List<String> warnings)
    implements Serializable {

  public TrainingSummary {
    featureNames = List.copyOf(featureNames);
    classes = List.copyOf(classes);
    epochs = List.copyOf(epochs);
    lossCurve = List.copyOf(lossCurve);
    ranks = List.copyOf(ranks);
    warnings = List.copyOf(warnings);
  }

  /** A report with the loss curves and each rank's times: one HTML page, to write as UTF-8. */
  public String toHtml() {
    return new HtmlReport(this).page();
  }

  /**
   * One epoch, on all ranks.
   *
   * @param number from 1
   * @param rows those that it trained on
   * @param loss DL4J's score while training, as a mean over the rows
   * @param validation as {@link Progress#validation}
   */
  public record Epoch(
      int number,
      long lastStep,
      long rows,
      double loss,
      Map<String, Double> validation,
      double seconds)
      implements Serializable {
    public Epoch {
      validation = Collections.unmodifiableMap(new LinkedHashMap<>(validation));
    }
  }

  /** A point of the loss curve. */
  public record Point(long step, double loss) implements Serializable {}

  /**
   * Where a rank ran, and what its time went on.
   *
   * @param rows its training rows
   * @param spilledBytes what it kept on disk, past the memory budget
   * @param inputSeconds reading and spreading the rows, and waiting for batches
   * @param computeSeconds the passes through the network, and the updates
   * @param communicationSeconds collectives, which includes waiting for slower ranks
   * @param checkpointSeconds reading and writing checkpoints, which rank 0 does
   */
  public record Rank(
      int rank,
      String host,
      String executor,
      long rows,
      long spilledBytes,
      double inputSeconds,
      double computeSeconds,
      double communicationSeconds,
      double checkpointSeconds)
      implements Serializable {}
}
