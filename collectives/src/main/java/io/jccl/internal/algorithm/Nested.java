package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * A hierarchical algorithm, made of one algorithm for each of two levels. It can be nested again
 * for a third.
 *
 * <p>The members form rows of equal width, such as the ranks of each server. The inner algorithm
 * scatters the data along each row, so that the outer one, which runs down each column, carries
 * only 1 / width of it over the slower links. The steps of the two levels add up.
 */
public record Nested(Algorithm inner, int width, Algorithm outer) implements Algorithm {

  @Override
  public Steps reduceScatter(RankGroup group, List<BlockSet> owned) {
    return inner
        .reduceScatter(row(group), joinedByColumn(owned))
        .then(outer.reduceScatter(column(group), ofColumn(owned, group.self() % width)));
  }

  @Override
  public Steps allGather(RankGroup group, List<BlockSet> owned) {
    return outer
        .allGather(column(group), ofColumn(owned, group.self() % width))
        .then(inner.allGather(row(group), joinedByColumn(owned)));
  }

  @Override
  public Steps scatter(RankGroup group, List<BlockSet> owned, int root) {
    List<BlockSet> byRow =
        IntStream.range(0, group.size() / width)
            .mapToObj(row -> BlockSet.concat(owned.subList(row * width, (row + 1) * width)))
            .toList();
    Steps down = outer.scatter(column(group), byRow, root / width);
    int first = group.self() / width * width;
    return (group.self() % width == root % width ? down : Steps.idle(down.count()))
        .then(inner.scatter(row(group), owned.subList(first, first + width), root % width));
  }

  /**
   * The final all-gather does not send a rank the part that the rank reduced itself. {@link
   * io.jccl.internal.schedule.Averaging} relies on that, so that it divides each block of a mean by
   * the rank count exactly once.
   */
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
        .then(inner.allGather(row, parts).withoutHeldBlocks(finished, group.ownRank()));
  }

  @Override
  public Steps broadcast(RankGroup group, BlockSet vector, int root) {
    List<BlockSet> parts = vector.split(width);
    return scatterInRootRow(group, parts, root)
        .then(outer.broadcast(column(group), parts.get(group.self() % width), root / width))
        .then(inner.allGather(row(group), parts))
        .withoutSendsTo(group.rankOf(root), group.ownRank());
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
  public BlockBounds vectorBounds(Operator operator, int members) {
    return BlockBounds.even(width).subdividedBy(outer.vectorBounds(operator, members / width));
  }

  @Override
  public BlockBounds shareBounds(int member) {
    return outer.shareBounds(member / width);
  }

  private Steps scatterInRootRow(RankGroup group, List<BlockSet> parts, int root) {
    Steps steps = inner.scatter(row(group), parts, root % width);
    return group.self() / width == root / width ? steps : Steps.idle(steps.count());
  }

  private RankGroup row(RankGroup group) {
    return group.range(group.self() / width * width, width);
  }

  private RankGroup column(RankGroup group) {
    int column = group.self() % width;
    return group.pick(group.size() / width, row -> row * width + column, group.self() / width);
  }

  private List<BlockSet> ofColumn(List<BlockSet> owned, int column) {
    BlockSet[] picked = new BlockSet[owned.size() / width];
    Arrays.setAll(picked, row -> owned.get(row * width + column));
    return List.of(picked);
  }

  private List<BlockSet> joinedByColumn(List<BlockSet> owned) {
    return IntStream.range(0, width)
        .mapToObj(column -> BlockSet.concat(ofColumn(owned, column)))
        .toList();
  }
}
