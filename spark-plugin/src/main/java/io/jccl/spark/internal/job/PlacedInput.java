package io.jccl.spark.internal.job;

import io.jccl.spark.internal.driver.DriverService;
import io.jccl.spark.internal.driver.MissingJars;
import java.util.OptionalInt;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.resource.ResourceProfile;

/**
 * A job's data in one partition for each rank of its <i>full size</i>, which is the most ranks that
 * it ever has. It is kept through the job, so that later stages can reuse the shuffle's files.
 */
final class PlacedInput<T> {
  private final Input<T> input;
  private final JobKind kind;
  private final OwnShuffles shuffles;
  private final int partitions;
  private final boolean startsAtFullSize;
  private JavaRDD<T> rows;
  private OwnShuffles shufflesOfStage;

  /** Checks the slots as early as it can: before the query's shuffles run, and before its own. */
  PlacedInput(Input<T> input, RankBounds bounds, JobKind kind, SlotWait slotWait)
      throws InterruptedException {
    this.input = input;
    this.kind = kind;
    DriverService service = DriverService.of(input.spark());
    OptionalInt required = bounds.required();
    if (required.isPresent() && input.hasDefaultProfile()) {
      slotWait.await(required.getAsInt(), Profiles.defaultOf(input.spark()));
    } else {
      slotWait.awaitAnyExecutor();
    }
    if (kind.trains()) {
      // An executor that has started meanwhile may have greeted with a class path that cannot
      // train.
      Preflight.refuseIf(service.layoutProblem());
    }
    var withSources = new OwnShuffles(input.spark());
    JavaRDD<?> source = input.source().get();
    shuffles = input.isSourcePrivate() ? withSources : new OwnShuffles(input.spark());
    partitions = source.getNumPartitions();
    ResourceProfile profile = Profiles.of(source.rdd());
    var count = new RankCount(input.spark(), service.executors(), slotWait, profile, kind);
    int wanted = bounds.wantedFor(partitions);
    int ranks =
        Math.max(required.orElse(1), bounds.fixed().isPresent() ? wanted : count.choose(wanted));
    int fullSize = bounds.most().isPresent() ? wanted : ranks;
    startsAtFullSize = ranks == fullSize;
    slotWait.await(ranks, profile);
    count.log(ranks, fullSize, partitions, bounds.fixed().isPresent());
    rows = place(fullSize, fullSize != partitions, shuffles);
    shufflesOfStage = new OwnShuffles(input.spark());
  }

  private JavaRDD<T> place(int ranks, boolean mustShuffle, OwnShuffles owner) {
    JavaRDD<T> placed;
    try {
      placed = input.placement().place(ranks, mustShuffle);
    } catch (Exception e) {
      // A trainer looks at a first row here, so this may be the first task that needs its jars.
      if (!MissingJars.explain(String.valueOf(e.getMessage()), input.spark().conf()).isEmpty()) {
        throw RunningStage.explainWithoutRanks(e, input.spark().conf());
      }
      throw e;
    }
    owner.add(placed.rdd());
    return placed;
  }

  JavaRDD<T> rows() {
    return rows;
  }

  int fullSize() {
    return rows.getNumPartitions();
  }

  boolean startsAtFullSize() {
    return startsAtFullSize;
  }

  /** Places the data anew, with a shuffle. */
  void shuffle() {
    rows = place(fullSize(), true, shuffles);
  }

  /**
   * Returns one partition for each of the ranks. Where the partitions decide the rows of a step,
   * each rank takes some of them whole. Otherwise the data is spread evenly by a new shuffle.
   */
  JavaRDD<T> rowsFor(RankLocations locations) {
    shufflesOfStage = new OwnShuffles(input.spark());
    int ranks = locations.ranks();
    return locations.arrange(
        kind.rowsPerRankAndStep() == JobKind.ALL_ROWS && ranks < fullSize()
            ? place(ranks, ranks != partitions, shufflesOfStage)
            : rows);
  }

  /**
   * Removes the files that {@link #rowsFor} last made. The stage that read them must have ended.
   */
  void removeShufflesOfStage() {
    shufflesOfStage.remove();
  }

  /** Removes the files of the job's other shuffles. All its stages must have ended. */
  void removeShuffles() {
    shuffles.remove();
  }
}
