package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import java.util.Collections;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.commons.lang3.math.Fraction;

/**
 * Asymmetric hierarchical concatenate. Member j of a team of g answers for the fraction from j / g
 * to (j + 1) / g of the data, and a lane lies between two neighbouring bounds of any teams. So
 * every member of a team carries the same load, whatever the other teams' sizes.
 */
final class Ahc extends TeamsAndLanes {
  private final Cuts lanes;

  Ahc(List<Integer> sizes) {
    super(sizes);
    TreeSet<Fraction> bounds = new TreeSet<>();
    sizes.stream().distinct().forEach(size -> bounds.addAll(Cuts.even(size).bounds()));
    lanes = new Cuts(List.copyOf(bounds));
  }

  @Override
  int staff(int lane, int teamSize) {
    return (int) Partition.elementAt(lanes.bounds().get(lane), teamSize);
  }

  @Override
  public Cuts vectorCuts(Operator operator, int members) {
    return lanes.eachCutBy(Cuts.even(sizes.size()));
  }

  /** A slice is cut where the lanes of its member meet. */
  @Override
  public Cuts sliceCuts(int member) {
    int size = sizes.get(teamOf(member));
    int index = indexInTeam(member);
    return lanes.part(laneAt(index, size), laneAt(index + 1, size));
  }

  private int laneAt(int index, int teamSize) {
    return Collections.binarySearch(lanes.bounds(), Fraction.getFraction(index, teamSize));
  }

  /** A team's slices together have one block for each lane. */
  @Override
  List<List<BlockSet>> deal(List<BlockSet> slices) {
    List<BlockSet> regions = BlockSet.concat(slices).split(sizes.size());
    return IntStream.range(0, lanes.blocks())
        .mapToObj(lane -> regions.stream().map(region -> region.part(lane, lane + 1)).toList())
        .toList();
  }
}
