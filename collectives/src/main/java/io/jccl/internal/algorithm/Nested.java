package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Two levels as one algorithm, which can be nested again for a third. The members form rows of one
 * width, such as the ranks of each server. The inner algorithm splits the data along each row, so
 * that the outer one, down each column, carries only that column's part over the slower links.
 */
public record Nested(Algorithm inner, int width, Algorithm outer) implements Algorithm {

  @Override
  public Steps reduceScatter(RankGroup group, List<BlockSet> slices) {
    return inner
        .reduceScatter(row(group), joinedByColumn(slices))
        .then(outer.reduceScatter(column(group), ofColumn(slices, group.self() % width)));
  }

  @Override
  public Steps allGather(RankGroup group, List<BlockSet> slices) {
    return outer
        .allGather(column(group), ofColumn(slices, group.self() % width))
        .then(inner.allGather(row(group), joinedByColumn(slices)));
  }

  @Override
  public Steps scatter(RankGroup group, List<BlockSet> slices, int root) {
    List<BlockSet> byRow =
        IntStream.range(0, group.size() / width)
            .mapToObj(row -> BlockSet.concat(slices.subList(row * width, (row + 1) * width)))
            .toList();
    Steps down = outer.scatter(column(group), byRow, root / width);
    int first = group.self() / width * width;
    return (group.self() % width == root % width ? down : Steps.idle(down.count()))
        .then(inner.scatter(row(group), slices.subList(first, first + width), root % width));
  }

  /** No rank is sent the part that it has finished, which an average relies on. */
  @Override
  public Steps allReduce(RankGroup group, BlockSet vector) {
    List<BlockSet> parts = vector.split(width);
    RankGroup row = row(group);
    Map<Integer, BlockSet> finished = new HashMap<>();
    for (int column = 0; column < width; column++) {
      finished.put(row.rankOf(column), parts.get(column));
    }
    return inner
        .reduceScatter(row, parts)
        .then(outer.allReduce(column(group), parts.get(group.self() % width)))
        .then(inner.allGather(row, parts).sparing(finished, group.ownRank()));
  }

  @Override
  public Steps broadcast(RankGroup group, BlockSet vector, int root) {
    List<BlockSet> parts = vector.split(width);
    return scatterInRootRow(group, parts, root)
        .then(outer.broadcast(column(group), parts.get(group.self() % width), root / width))
        .then(inner.allGather(row(group), parts))
        .sparing(group.rankOf(root), group.ownRank());
  }

  @Override
  public Steps reduce(RankGroup group, BlockSet vector, int root) {
    List<BlockSet> parts = vector.split(width);
    return inner
        .reduceScatter(row(group), parts)
        .then(outer.reduce(column(group), parts.get(group.self() % width), root / width))
        .then(scatterInRootRow(group, parts, root).mirrored());
  }

  @Override
  public Cuts vectorCuts(Operator operator, int members) {
    return Cuts.even(width).eachCutBy(outer.vectorCuts(operator, members / width));
  }

  @Override
  public Cuts sliceCuts(int member) {
    return outer.sliceCuts(member / width);
  }

  private Steps scatterInRootRow(RankGroup group, List<BlockSet> parts, int root) {
    Steps steps = inner.scatter(row(group), parts, root % width);
    return group.self() / width == root / width ? steps : Steps.idle(steps.count());
  }

  private RankGroup row(RankGroup group) {
    return group.run(group.self() / width * width, width);
  }

  private RankGroup column(RankGroup group) {
    int column = group.self() % width;
    return group.pick(group.size() / width, row -> row * width + column, group.self() / width);
  }

  private List<BlockSet> ofColumn(List<BlockSet> slices, int column) {
    BlockSet[] picked = new BlockSet[slices.size() / width];
    Arrays.setAll(picked, row -> slices.get(row * width + column));
    return List.of(picked);
  }

  private List<BlockSet> joinedByColumn(List<BlockSet> slices) {
    return IntStream.range(0, width)
        .mapToObj(column -> BlockSet.concat(ofColumn(slices, column)))
        .toList();
  }
}
