package io.jccl.dl4j;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** These records are hidden behind interfaces, so that a later release can add to them. */
record Summary(
    FitDescription description,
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
    implements TrainingSummary {

  Summary {
    featureNames = List.copyOf(featureNames);
    classes = List.copyOf(classes);
    epochs = List.copyOf(epochs);
    lossCurve = List.copyOf(lossCurve);
    ranks = List.copyOf(ranks);
    warnings = List.copyOf(warnings);
  }

  @Override
  public String toHtml() {
    return new HtmlReport(this).page();
  }

  /** Its fields are part of the checkpoint format. */
  record OfEpoch(
      int number,
      long lastStep,
      long rows,
      double loss,
      Map<String, Double> validation,
      double seconds)
      implements Epoch {
    OfEpoch {
      validation = Collections.unmodifiableMap(new LinkedHashMap<>(validation));
    }
  }

  record OfRank(
      int rank,
      String host,
      String executor,
      long rows,
      long spilledBytes,
      double inputSeconds,
      double computeSeconds,
      double communicationSeconds,
      double checkpointSeconds)
      implements Rank {}
}
