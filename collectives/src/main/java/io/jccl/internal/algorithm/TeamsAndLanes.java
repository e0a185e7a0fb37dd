package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;

/**
 * What AHC and AHC_BROKE share. The members come in <em>teams</em> of any sizes, with slow links
 * between teams. The data is dealt into <em>lanes</em>, each staffed by one member of every team. A
 * team first collects each lane's data on its member of that lane; then all lanes run side by side.
 */
abstract class TeamsAndLanes implements Algorithm {
  /** Lanes beyond these share links, since each link costs a connection and its buffers. */
  private static final int LINK_LANES = 4;

  private static final int MOST_TEAMS_IN_A_RING = 3;

  final List<Integer> sizes;
  final int largest;
  private final int[] firstMember;
  private final Algorithm inside = new Nhr();
  private final Algorithm between;

  TeamsAndLanes(List<Integer> sizes) {
    this.sizes = List.copyOf(sizes);
    largest = Collections.max(sizes);
    firstMember = new int[sizes.size() + 1];
    for (int team = 0; team < sizes.size(); team++) {
      firstMember[team + 1] = firstMember[team] + sizes.get(team);
    }
    between = sizes.size() <= MOST_TEAMS_IN_A_RING ? new Ring() : new Nhr();
  }

  /** Which member of a team of this size is in a lane. */
  abstract int staff(int lane, int teamSize);

  /** For each lane, what its member from each team is due of a reduce-scatter's slices. */
  abstract List<List<BlockSet>> deal(List<BlockSet> slices);

  @Override
  public final Steps reduceScatter(RankGroup group, List<BlockSet> slices) {
    List<List<BlockSet>> lanes = deal(slices);
    return inTeam(group, lanes).then(inLanes(group, lanes, between::reduceScatter));
  }

  /** The vector comes lane by lane, with a block for each team. */
  @Override
  public final Steps allReduce(RankGroup group, BlockSet vector) {
    List<List<BlockSet>> lanes =
        vector.split(vector.size() / sizes.size()).stream()
            .map(lane -> lane.split(sizes.size()))
            .toList();
    Steps collection = inTeam(group, lanes);
    Steps spreading = collection.mirrored();
    return collection
        .then(inLanes(group, lanes, (lane, dues) -> between.allReduce(lane, BlockSet.concat(dues))))
        .then(spreading);
  }

  private Steps inTeam(RankGroup group, List<List<BlockSet>> lanes) {
    int team = teamOf(group.self());
    int size = sizes.get(team);
    List<List<BlockSet>> dues = new ArrayList<>();
    for (int member = 0; member < size; member++) {
      dues.add(new ArrayList<>());
    }
    for (int lane = 0; lane < lanes.size(); lane++) {
      dues.get(staff(lane, size)).addAll(lanes.get(lane));
    }
    return inside
        .reduceScatter(
            group.run(firstMember[team], size), dues.stream().map(BlockSet::concat).toList())
        .paddedTo(RankGroup.doublings(largest));
  }

  private Steps inLanes(
      RankGroup group,
      List<List<BlockSet>> lanes,
      BiFunction<RankGroup, List<BlockSet>, Steps> phase) {
    int team = teamOf(group.self());
    // A member that is in no lane waits through as many steps as a lane takes.
    List<BlockSet> nothing = Collections.nCopies(sizes.size(), BlockSet.EMPTY);
    Steps steps = phase.apply(laneOf(group, 0, team), nothing);
    for (int lane = 0; lane < lanes.size(); lane++) {
      if (staff(lane, sizes.get(team)) == indexInTeam(group.self())) {
        steps.alongside(phase.apply(laneOf(group, lane, team), lanes.get(lane)), lane % LINK_LANES);
      }
    }
    return steps;
  }

  private RankGroup laneOf(RankGroup group, int lane, int ownTeam) {
    return group.pick(sizes.size(), team -> memberOf(team, staff(lane, sizes.get(team))), ownTeam);
  }

  final int teamOf(int member) {
    int found = Arrays.binarySearch(firstMember, member);
    return found >= 0 ? found : -found - 2;
  }

  final int indexInTeam(int member) {
    return member - firstMember[teamOf(member)];
  }

  final int memberOf(int team, int index) {
    return firstMember[team] + index;
  }
}
