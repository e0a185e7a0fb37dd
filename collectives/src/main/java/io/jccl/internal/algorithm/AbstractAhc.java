package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;

/**
 * The common part of AHC and AHC_BROKE, HCCL's algorithms for unequal servers or superpods.
 *
 * <p>The members form <em>teams</em> of any sizes, with slow links between the teams. The data is
 * divided among <em>columns</em>, each of which is a group with one member from every team. A
 * reduce-scatter inside each team first brings a column's data to that team's member of the column.
 * Then all columns reduce across the teams at once.
 *
 * <p>An AllReduce on G teams of up to g members takes about 2 (log2 g + log2 G) steps. Each team
 * sends 2n (G - 1) / G of n bytes to other teams.
 */
abstract class AbstractAhc implements Algorithm {
  /** Columns beyond this number share lanes, since each lane costs a connection and its buffers. */
  private static final int MAX_LANES = 4;

  private static final int MAX_TEAMS_IN_A_RING = 3;

  final List<Integer> sizes;
  final int largest;
  private final int[] firstMember;
  private final Algorithm inside = new Nhr();
  private final Algorithm between;

  AbstractAhc(List<Integer> sizes) {
    this.sizes = List.copyOf(sizes);
    largest = Collections.max(sizes);
    firstMember = new int[sizes.size() + 1];
    for (int team = 0; team < sizes.size(); team++) {
      firstMember[team + 1] = firstMember[team] + sizes.get(team);
    }
    between = sizes.size() <= MAX_TEAMS_IN_A_RING ? new Ring() : new Nhr();
  }

  /** Returns the index, within a team of this size, of the team's member in a column. */
  abstract int memberInColumn(int column, int teamSize);

  /**
   * Returns, by column and then by team, the blocks that the team's member of the column reduces.
   */
  abstract List<List<BlockSet>> blocksByColumn(List<BlockSet> owned);

  @Override
  public final Steps reduceScatter(RankGroup group, List<BlockSet> owned) {
    List<List<BlockSet>> columns = blocksByColumn(owned);
    return inTeam(group, columns).then(inColumns(group, columns, between::reduceScatter));
  }

  /** The vector's blocks are ordered by column, and each column has one block for each team. */
  @Override
  public final Steps allReduce(RankGroup group, BlockSet vector) {
    List<List<BlockSet>> columns =
        vector.split(vector.size() / sizes.size()).stream()
            .map(column -> column.split(sizes.size()))
            .toList();
    Steps collection = inTeam(group, columns);
    Steps spreading = collection.mirrored();
    return collection
        .then(
            inColumns(
                group,
                columns,
                (column, parts) -> between.allReduce(column, BlockSet.concat(parts))))
        .then(spreading);
  }

  private Steps inTeam(RankGroup group, List<List<BlockSet>> columns) {
    int team = teamOf(group.self());
    int size = sizes.get(team);
    List<List<BlockSet>> parts = new ArrayList<>();
    for (int member = 0; member < size; member++) {
      parts.add(new ArrayList<>());
    }
    for (int column = 0; column < columns.size(); column++) {
      parts.get(memberInColumn(column, size)).addAll(columns.get(column));
    }
    return inside
        .reduceScatter(
            group.range(firstMember[team], size), parts.stream().map(BlockSet::concat).toList())
        .paddedTo(RankGroup.doublings(largest));
  }

  private Steps inColumns(
      RankGroup group,
      List<List<BlockSet>> columns,
      BiFunction<RankGroup, List<BlockSet>, Steps> phase) {
    int team = teamOf(group.self());
    // A member that is in no column still needs as many steps as a column takes, all empty.
    List<BlockSet> nothing = Collections.nCopies(sizes.size(), BlockSet.EMPTY);
    Steps steps = phase.apply(columnGroup(group, 0, team), nothing);
    for (int column = 0; column < columns.size(); column++) {
      if (memberInColumn(column, sizes.get(team)) == indexInTeam(group.self())) {
        steps.alongside(
            phase.apply(columnGroup(group, column, team), columns.get(column)), column % MAX_LANES);
      }
    }
    return steps;
  }

  private RankGroup columnGroup(RankGroup group, int column, int ownTeam) {
    return group.pick(
        sizes.size(), team -> memberOf(team, memberInColumn(column, sizes.get(team))), ownTeam);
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
