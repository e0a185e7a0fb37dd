package io.jccl.dl4j;

import static java.util.Objects.requireNonNull;

import io.jccl.dl4j.TrainingSummary.Point;
import io.jccl.dl4j.internal.train.Validation;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.nd4j.shade.jackson.annotation.JsonProperty;

/** How far a fit has come, the same on every rank. Its fields are part of the checkpoint format. */
final class History implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MOST_POINTS = 1000;

  @JsonProperty final List<Summary.OfEpoch> epochs = new ArrayList<>();
  @JsonProperty long steps;
  @JsonProperty int skippedSteps;

  @JsonProperty int stepsOfEpoch;
  @JsonProperty long rowsOfEpoch;
  @JsonProperty double lossSumOfEpoch;
  @JsonProperty double secondsOfEpoch;

  /** 0 until early stopping has found one. */
  @JsonProperty int bestEpoch;

  @JsonProperty int epochsSinceBest;

  @JsonProperty private final List<Point> curve = new ArrayList<>();
  @JsonProperty private long stepsPerPoint = 1;
  @JsonProperty private long stepsOfPoint;
  @JsonProperty private double lossSumOfPoint;

  void addStep(int rows, double loss) {
    steps++;
    stepsOfEpoch++;
    rowsOfEpoch += rows;
    lossSumOfEpoch += rows * loss;
    lossSumOfPoint += loss;
    if (++stepsOfPoint == stepsPerPoint) {
      curve.add(openPoint());
      stepsOfPoint = 0;
      lossSumOfPoint = 0;
      if (curve.size() == MOST_POINTS) {
        halveCurve();
      }
    }
  }

  private Point openPoint() {
    return new Point(steps, lossSumOfPoint / stepsOfPoint);
  }

  private void halveCurve() {
    for (int i = 0; i < MOST_POINTS / 2; i++) {
      Point second = curve.get(2 * i + 1);
      curve.set(i, new Point(second.step(), (curve.get(2 * i).loss() + second.loss()) / 2));
    }
    curve.subList(MOST_POINTS / 2, MOST_POINTS).clear();
    stepsPerPoint *= 2;
  }

  List<Point> lossCurve() {
    List<Point> points = new ArrayList<>(curve);
    if (stepsOfPoint > 0) {
      points.add(openPoint());
    }
    return points;
  }

  void skipStep() {
    steps++;
    stepsOfEpoch++;
    skippedSteps++;
  }

  /** Whether a fit of so many epochs, with this patience or 0 for none, has no step left. */
  boolean isFinished(int plannedEpochs, int patience) {
    return epochs.size() >= plannedEpochs || (patience > 0 && epochsSinceBest >= patience);
  }

  double lossOfEpoch() {
    return lossSumOfEpoch / rowsOfEpoch;
  }

  void endEpoch(Map<String, Double> validation) {
    epochs.add(
        new Summary.OfEpoch(
            epochs.size() + 1, steps, rowsOfEpoch, lossOfEpoch(), validation, secondsOfEpoch));
    beginEpoch();
  }

  void beginEpoch() {
    stepsOfEpoch = 0;
    rowsOfEpoch = 0;
    lossSumOfEpoch = 0;
    secondsOfEpoch = 0;
  }

  /** Judges the epoch that has just ended by its validation loss, and says if it is the best. */
  boolean judgeEpoch(double minImprovement) {
    double toBeat = bestEpoch == 0 ? Double.POSITIVE_INFINITY : validationLoss(bestEpoch);
    boolean better = validationLoss(epochs.size()) < toBeat - minImprovement;
    bestEpoch = better ? epochs.size() : bestEpoch;
    epochsSinceBest = better ? 0 : epochsSinceBest + 1;
    return better;
  }

  private double validationLoss(int epoch) {
    return requireNonNull(epochs.get(epoch - 1).validation().get(Validation.LOSS));
  }
}
