package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Slice;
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
  public Steps reduceScatter(Group group, List<Slice> slices) {
    return inner
        .reduceScatter(row(group), joinedByColumn(slices))
        .then(outer.reduceScatter(column(group), ofColumn(slices, group.self() % width)));
  }

  @Override
  public Steps allGather(Group group, List<Slice> slices) {
    return outer
        .allGather(column(group), ofColumn(slices, group.self() % width))
        .then(inner.allGather(row(group), joinedByColumn(slices)));
  }

  @Override
  public Steps scatter(Group group, List<Slice> slices, int root) {
    List<Slice> byRow =
        IntStream.range(0, group.size() / width)
            .mapToObj(row -> Slice.concat(slices.subList(row * width, (row + 1) * width)))
            .toList();
    Steps down = outer.scatter(column(group), byRow, root / width);
    int first = group.self() / width * width;
    return (group.self() % width == root % width ? down : Steps.idle(down.count()))
        .then(inner.scatter(row(group), slices.subList(first, first + width), root % width));
  }

  /** No rank is sent the part that it has finished, which an average relies on. */
  @Override
  public Steps allReduce(Group group, Slice vector) {
    List<Slice> parts = vector.split(width);
    Group row = row(group);
    Map<Integer, Slice> finished = new HashMap<>();
    for (int column = 0; column < width; column++) {
      finished.put(row.rankOf(column), parts.get(column));
    }
    return inner
        .reduceScatter(row, parts)
        .then(outer.allReduce(column(group), parts.get(group.self() % width)))
        .then(inner.allGather(row, parts).sparing(finished, group.ownRank()));
  }

  @Override
  public Steps broadcast(Group group, Slice vector, int root) {
    List<Slice> parts = vector.split(width);
    return scatterInRootRow(group, parts, root)
        .then(outer.broadcast(column(group), parts.get(group.self() % width), root / width))
        .then(inner.allGather(row(group), parts))
        .sparing(group.rankOf(root), group.ownRank());
  }

  @Override
  public Steps reduce(Group group, Slice vector, int root) {
    List<Slice> parts = vector.split(width);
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

  private Steps scatterInRootRow(Group group, List<Slice> parts, int root) {
    Steps steps = inner.scatter(row(group), parts, root % width);
    return group.self() / width == root / width ? steps : Steps.idle(steps.count());
  }

  private Group row(Group group) {
    return group.run(group.self() / width * width, width);
  }

  private Group column(Group group) {
    int column = group.self() % width;
    return group.pick(group.size() / width, row -> row * width + column, group.self() / width);
  }

  private List<Slice> ofColumn(List<Slice> slices, int column) {
    Slice[] picked = new Slice[slices.size() / width];
    Arrays.setAll(picked, row -> slices.get(row * width + column));
    return List.of(picked);
  }

  private List<Slice> joinedByColumn(List<Slice> slices) {
    return IntStream.range(0, width)
        .mapToObj(column -> Slice.concat(ofColumn(slices, column)))
        .toList();
  }
}
