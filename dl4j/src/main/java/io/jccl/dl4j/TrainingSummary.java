package io.jccl.dl4j;

import io.jccl.training.TrainingReport;
import java.util.List;

/** How a fit of a DL4J network went. Each loss is DL4J's score. */
public sealed interface TrainingSummary extends TrainingReport permits NetworkSummary {
  @Override
  List<Epoch> epochs();

  @Override
  List<Point> lossCurve();

  @Override
  List<Rank> ranks();

  /** One epoch, on all ranks. */
  sealed interface Epoch extends EpochReport permits NetworkSummary.OfEpoch {}

  /** A point of the loss curve. */
  record Point(long step, double loss) implements CurvePoint {}

  /** Where a rank ran, and what its time went on. */
  sealed interface Rank extends RankReport permits NetworkSummary.OfRank {}
}
