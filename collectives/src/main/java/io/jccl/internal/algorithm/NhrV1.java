package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/** NHR_V1: rings along the rows and columns of a {@link Grid}, in about 2 sqrt(p) steps a phase. */
final class NhrV1 implements Algorithm {
  private final Ring ring = new Ring();

  @Override
  public Steps reduceScatter(RankGroup group, List<BlockSet> slices) {
    return columnsThenRows(group, slices, ring::reduceScatter, ring::reduceScatter);
  }

  /** Down the root's column alone, and from there along every row. */
  @Override
  public Steps scatter(RankGroup group, List<BlockSet> slices, int root) {
    Grid grid = Grid.of(group.size());
    int rootColumn = joinedColumn(grid, root);
    return columnsThenRows(
        group,
        slices,
        (column, dues) ->
            joinedColumn(grid, group.self()) == rootColumn
                ? ring.scatter(column, dues, placeInColumn(grid, root))
                : new Steps(),
        (row, dues) -> ring.scatter(row, dues, rootColumn));
  }

  private static Steps columnsThenRows(
      RankGroup group,
      List<BlockSet> slices,
      BiFunction<RankGroup, List<BlockSet>, Steps> inColumn,
      BiFunction<RankGroup, List<BlockSet>, Steps> inRow) {
    Grid grid = Grid.of(group.size());
    int self = group.self();
    int h = joinedColumn(grid, self);
    List<BlockSet> rowDues = new ArrayList<>();
    for (int v = 0; v < grid.rows(); v++) {
      rowDues.add(BlockSet.concat(slices.subList(grid.memberAt(v, 0), grid.memberAt(v + 1, 0))));
    }
    if (h < grid.extras()) {
      rowDues.add(BlockSet.EMPTY);
    }
    RankGroup column =
        group.pick(
            rowDues.size(),
            v -> v < grid.rows() ? grid.memberAt(v, h) : grid.memberAt(h, grid.width()),
            placeInColumn(grid, self));
    Steps steps = inColumn.apply(column, rowDues).paddedTo(grid.rows() - 1 + grid.extraSteps());

    int v = grid.rowOf(self);
    int first = grid.memberAt(v, 0);
    int last = first + grid.width() - 1;
    List<BlockSet> dues = new ArrayList<>(slices.subList(first, last));
    dues.add(BlockSet.concat(slices.subList(last, first + grid.rowSize(v))));
    steps.then(
        grid.isExtra(self)
            ? Steps.idle(grid.width() - 1)
            : inRow.apply(group.run(first, grid.width()), dues));
    return v < grid.extras()
        ? steps.hop(
            group.ownRank(), group.rankOf(last), group.rankOf(last + 1), slices.get(last + 1))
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
            (row, dues) ->
                grid.rowOf(group.self()) == grid.rowOf(root)
                    ? ring.scatter(row, dues, grid.columnOf(root))
                    : new Steps(),
            (column, slice) -> ring.broadcast(column, slice, grid.rowOf(root)))
        .sparing(group.rankOf(root), group.ownRank());
  }

  /** Splits the vector along the rows, treats each part in its column, and joins it again. */
  private Steps rowsAroundColumns(
      RankGroup group,
      BlockSet vector,
      BiFunction<RankGroup, List<BlockSet>, Steps> inRow,
      BiFunction<RankGroup, BlockSet, Steps> inColumn) {
    Grid grid = Grid.of(group.size());
    int v = grid.rowOf(group.self());
    RankGroup row = group.run(grid.memberAt(v, 0), grid.rowSize(v));
    List<BlockSet> dues = new ArrayList<>(vector.split(grid.width()));
    if (v < grid.extras()) {
      dues.add(BlockSet.EMPTY);
    }
    int rowSteps = grid.width() - 1 + grid.extraSteps();
    // An extra member goes through some column's steps with its empty slice, and so stays idle.
    RankGroup column = group.pick(grid.rows(), i -> grid.memberAt(i, row.self() % grid.width()), v);
    return inRow
        .apply(row, dues)
        .paddedTo(rowSteps)
        .then(inColumn.apply(column, dues.get(row.self())))
        .then(ring.allGather(row, dues).paddedTo(rowSteps));
  }

  @Override
  public Cuts vectorCuts(Operator operator, int members) {
    Grid grid = Grid.of(members);
    return Cuts.even(grid.width()).eachCutBy(ring.vectorCuts(operator, grid.rows()));
  }
}
