package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import java.util.Collections;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.commons.lang3.math.Fraction;

/**
 * AHC, HCCL's asymmetric hierarchical concatenate. Member j of a team of g is responsible for the
 * data from the fraction j / g to (j + 1) / g. A column covers the data between two neighbouring
 * fractions of any of the teams. So all members of a team carry the same load, whatever the sizes
 * of the other teams. {@link AbstractAhc} defines teams and columns, and gives the cost.
 */
final class Ahc extends AbstractAhc {
  private final BlockBounds columns;

  Ahc(List<Integer> sizes) {
    super(sizes);
    TreeSet<Fraction> bounds = new TreeSet<>();
    sizes.stream().distinct().forEach(size -> bounds.addAll(BlockBounds.even(size).bounds()));
    columns = new BlockBounds(List.copyOf(bounds));
  }

  @Override
  int memberInColumn(int column, int teamSize) {
    return (int) Partition.elementAt(columns.bounds().get(column), teamSize);
  }

  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    return columns.subdividedBy(BlockBounds.even(sizes.size()));
  }

  /** A member's share is divided wherever two of the member's columns meet. */
  @Override
  public BlockBounds shareBounds(int member) {
    int size = sizes.get(teamOf(member));
    int index = indexInTeam(member);
    return columns.part(columnAt(index, size), columnAt(index + 1, size));
  }

  private int columnAt(int index, int teamSize) {
    return Collections.binarySearch(columns.bounds(), Fraction.getFraction(index, teamSize));
  }

  /** The shares of one team, taken together, have one block for each column. */
  @Override
  List<List<BlockSet>> blocksByColumn(List<BlockSet> owned) {
    List<BlockSet> regions = BlockSet.concat(owned).split(sizes.size());
    return IntStream.range(0, columns.blocks())
        .mapToObj(
            column -> regions.stream().map(region -> region.part(column, column + 1)).toList())
        .toList();
  }
}
