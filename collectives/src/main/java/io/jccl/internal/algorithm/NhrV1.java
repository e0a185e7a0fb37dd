package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/**
 * NHR_V1, HCCL's first version of NHR, which runs rings along the rows and the columns of a {@link
 * Grid}. An AllReduce takes about 4 sqrt(p) steps, in which a member sends about 2n bytes.
 */
final class NhrV1 implements Algorithm {
  private final Ring ring = new Ring();

  @Override
  public Steps reduceScatter(RankGroup group, List<BlockSet> owned) {
    return columnsThenRows(group, owned, ring::reduceScatter, ring::reduceScatter);
  }

  /** Scatters down the root's column, and from there along every row. */
  @Override
  public Steps scatter(RankGroup group, List<BlockSet> owned, int root) {
    Grid grid = Grid.of(group.size());
    int rootColumn = joinedColumn(grid, root);
    return columnsThenRows(
        group,
        owned,
        (column, parts) ->
            joinedColumn(grid, group.self()) == rootColumn
                ? ring.scatter(column, parts, placeInColumn(grid, root))
                : new Steps(),
        (row, parts) -> ring.scatter(row, parts, rootColumn));
  }

  private static Steps columnsThenRows(
      RankGroup group,
      List<BlockSet> owned,
      BiFunction<RankGroup, List<BlockSet>, Steps> inColumn,
      BiFunction<RankGroup, List<BlockSet>, Steps> inRow) {
    Grid grid = Grid.of(group.size());
    int self = group.self();
    int h = joinedColumn(grid, self);
    List<BlockSet> rowParts = new ArrayList<>();
    for (int v = 0; v < grid.rows(); v++) {
      rowParts.add(BlockSet.concat(owned.subList(grid.memberAt(v, 0), grid.memberAt(v + 1, 0))));
    }
    if (h < grid.extras()) {
      rowParts.add(BlockSet.EMPTY);
    }
    RankGroup column =
        group.pick(
            rowParts.size(),
            v -> v < grid.rows() ? grid.memberAt(v, h) : grid.memberAt(h, grid.width()),
            placeInColumn(grid, self));
    Steps steps = inColumn.apply(column, rowParts).paddedTo(grid.rows() - 1 + grid.extraSteps());

    int v = grid.rowOf(self);
    int first = grid.memberAt(v, 0);
    int last = first + grid.width() - 1;
    List<BlockSet> parts = new ArrayList<>(owned.subList(first, last));
    parts.add(BlockSet.concat(owned.subList(last, first + grid.rowSize(v))));
    steps.then(
        grid.isExtra(self)
            ? Steps.idle(grid.width() - 1)
            : inRow.apply(group.range(first, grid.width()), parts));
    return v < grid.extras()
        ? steps.hop(
            group.ownRank(), group.rankOf(last), group.rankOf(last + 1), owned.get(last + 1))
        : steps.then(Steps.idle(grid.extraSteps()));
  }

  /** The extra member of row h joins column h, in the last place. */
  private static int joinedColumn(Grid grid, int member) {
    return grid.isExtra(member) ? grid.rowOf(member) : grid.columnOf(member);
  }

  private static int placeInColumn(Grid grid, int member) {
    return grid.isExtra(member) ? grid.rows() : grid.rowOf(member);
  }

  @Override
  public Steps allReduce(RankGroup group, BlockSet vector) {
    return rowsAroundColumns(group, vector, ring::reduceScatter, ring::allReduce);
  }

  @Override
  public Steps broadcast(RankGroup group, BlockSet vector, int root) {
    Grid grid = Grid.of(group.size());
    return rowsAroundColumns(
            group,
            vector,
            (row, parts) ->
                grid.rowOf(group.self()) == grid.rowOf(root)
                    ? ring.scatter(row, parts, grid.columnOf(root))
                    : new Steps(),
            (column, part) -> ring.broadcast(column, part, grid.rowOf(root)))
        .withoutSendsTo(group.rankOf(root), group.ownRank());
  }

  /**
   * Runs three phases: {@code inRow} gives each member of a row one part of the vector, {@code
   * inColumn} runs on that part down each column, and an all-gather along each row joins the parts.
   */
  private Steps rowsAroundColumns(
      RankGroup group,
      BlockSet vector,
      BiFunction<RankGroup, List<BlockSet>, Steps> inRow,
      BiFunction<RankGroup, BlockSet, Steps> inColumn) {
    Grid grid = Grid.of(group.size());
    int v = grid.rowOf(group.self());
    RankGroup row = group.range(grid.memberAt(v, 0), grid.rowSize(v));
    List<BlockSet> parts = new ArrayList<>(vector.split(grid.width()));
    if (v < grid.extras()) {
      parts.add(BlockSet.EMPTY);
    }
    int rowSteps = grid.width() - 1 + grid.extraSteps();
    // An extra member goes through some column's steps with no blocks, and so stays idle.
    RankGroup column = group.pick(grid.rows(), i -> grid.memberAt(i, row.self() % grid.width()), v);
    return inRow
        .apply(row, parts)
        .paddedTo(rowSteps)
        .then(inColumn.apply(column, parts.get(row.self())))
        .then(ring.allGather(row, parts).paddedTo(rowSteps));
  }

  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    Grid grid = Grid.of(members);
    return BlockBounds.even(grid.width()).subdividedBy(ring.vectorBounds(operator, grid.rows()));
  }
}
