package io.jccl.internal.settings;

import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Operator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The value of {@code HCCL_ALGO}, which forces the algorithms of operators.
 *
 * @param entries the algorithms of each operator that it names. An entry covers the V forms too.
 * @param warnings a text for each part of the value that is valid but has no effect
 */
public record HcclAlgo(Map<Operator, Levels> entries, List<String> warnings) {
  static final List<Operator> OPERATORS =
      Arrays.stream(Operator.values()).filter(operator -> operator == operator.plain()).toList();

  static final ValueType<HcclAlgo> TYPE =
      new ValueType<>(
          "levels such as level0:NA;level1:NHR;level2:ring,"
              + " or entries such as allreduce=level1:ring/allgather=level1:H-D_R",
          HcclAlgoParser::parse);

  /**
   * One operator's entry. An empty level is the tuner's to choose.
   *
   * @param flat whether {@code level0:null} has the level1 algorithm run over all ranks
   */
  public record Levels(
      boolean flat, Optional<NamedAlgorithm> level1, Optional<NamedAlgorithm> level2) {
    static final Levels AUTOMATIC = new Levels(false, Optional.empty(), Optional.empty());

    @Override
    public String toString() {
      List<String> items = new ArrayList<>(List.of(flat ? "level0:null" : "level0:NA"));
      level1.ifPresent(algorithm -> items.add("level1:" + algorithm));
      level2.ifPresent(algorithm -> items.add("level2:" + algorithm));
      return String.join(";", items);
    }
  }

  public Levels levelsFor(Operator operator) {
    return entries.getOrDefault(operator.plain(), Levels.AUTOMATIC);
  }

  public boolean forces(Operator operator) {
    return !levelsFor(operator).equals(Levels.AUTOMATIC);
  }

  boolean namesEveryOperator() {
    return entries.size() == OPERATORS.size();
  }

  /**
   * Merges this value with one from a source of lower precedence, which supplies the entries of the
   * operators that are not named here.
   */
  HcclAlgo over(HcclAlgo lower) {
    Map<Operator, Levels> merged = new HashMap<>(lower.entries);
    merged.putAll(entries);
    return new HcclAlgo(
        Map.copyOf(merged),
        Stream.concat(warnings.stream(), lower.warnings.stream()).distinct().toList());
  }

  static String nameOf(Operator operator) {
    return operator.toString().toLowerCase(Locale.ROOT);
  }

  /** Gives one text for all values that have the same effect. It is empty if nothing is forced. */
  @Override
  public String toString() {
    if (OPERATORS.stream().map(this::levelsFor).distinct().count() == 1) {
      return forces(Operator.ALL_REDUCE) ? levelsFor(Operator.ALL_REDUCE).toString() : "";
    }
    return OPERATORS.stream()
        .filter(this::forces)
        .map(operator -> nameOf(operator) + "=" + levelsFor(operator))
        .collect(Collectors.joining("/"));
  }
}
