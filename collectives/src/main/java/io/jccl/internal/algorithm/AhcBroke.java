package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * AHC_BROKE, HCCL's variant of AHC that does not divide shares. Column i has member i of every
 * team, with i taken modulo the team's size. It moves fewer blocks than {@link Ahc}, but loads the
 * members of a team unequally. {@link AbstractAhc} defines teams and columns, and gives the cost.
 */
final class AhcBroke extends AbstractAhc {
  AhcBroke(List<Integer> sizes) {
    super(sizes);
  }

  @Override
  int memberInColumn(int column, int teamSize) {
    return column % teamSize;
  }

  /** An AllReduce has as many columns as the smallest team has members. */
  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    return BlockBounds.even(Collections.min(sizes) * sizes.size());
  }

  @Override
  List<List<BlockSet>> blocksByColumn(List<BlockSet> owned) {
    List<List<BlockSet>> columns = new ArrayList<>();
    for (int column = 0; column < largest; column++) {
      List<BlockSet> parts = new ArrayList<>();
      for (int team = 0; team < sizes.size(); team++) {
        parts.add(column < sizes.get(team) ? owned.get(memberOf(team, column)) : BlockSet.EMPTY);
      }
      columns.add(parts);
    }
    return columns;
  }
}
