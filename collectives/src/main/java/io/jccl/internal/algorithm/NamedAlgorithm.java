package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Operator;
import java.util.List;
import java.util.function.Function;

/**
 * The algorithms that settings can name, and the operators that each of them serves.
 *
 * <p>A support string has one character for each of AllReduce, ReduceScatter, AllGather,
 * ReduceScatterV, AllGatherV, Broadcast, Reduce, Scatter with Gather, and the AlltoAll family. A
 * {@code 1} means level0 (inside a server) and level1 (between servers), a {@code 2} adds level2
 * (between superpods), and a {@code -} means none. Of two algorithms with equal costs, the tuner
 * picks the one that is declared first.
 */
@SuppressWarnings("ImmutableEnumChecker") // Algorithms have no state.
public enum NamedAlgorithm {
  FULLMESH("fullmesh", "222222221", new Fullmesh(), "one round", new Fullmesh.OneRound()),
  RING("ring", "22222222-", new Ring()),
  NHR("NHR", "22222212-", new Nhr(), "one tree", new BinomialTree()),
  HALVING_DOUBLING("H-D_R", "211--22--", new HalvingDoubling()),
  NB("NB", "222222-2-", new NonuniformBruck()),
  NHR_V1("NHR_V1", "111--1---", new NhrV1()),
  TREE("Tree", "2----22--", new DoubleBinaryTree()),
  PAIRWISE("pairwise", "--------1", new Pairwise()),
  PIPELINE("pipeline", "122-1---1", Pipeline::new),
  AHC("AHC", "111------", Ahc::new),
  AHC_BROKE("AHC_BROKE", "111------", AhcBroke::new),
  COLLNET("CollNet", "2--------", true, CollNet::forms);

  /**
   * One way to run an algorithm.
   *
   * @param variant empty for the main form
   */
  public record Form(Algorithm algorithm, String variant) {}

  private final String title;
  private final String support;
  private final boolean spansTwoLevels;
  private final Function<List<Integer>, List<Form>> forms;

  NamedAlgorithm(String title, String support, Algorithm algorithm) {
    this(title, support, false, groupSizes -> List.of(new Form(algorithm, "")));
  }

  /**
   * Declares an algorithm with a second form for small messages, which does not divide the data.
   */
  NamedAlgorithm(String title, String support, Algorithm main, String variant, Algorithm small) {
    this(
        title, support, false, groupSizes -> List.of(new Form(main, ""), new Form(small, variant)));
  }

  /** Declares an algorithm that spans two levels, and is built for the sizes of their groups. */
  NamedAlgorithm(String title, String support, Function<List<Integer>, Algorithm> forSizes) {
    this(title, support, true, groupSizes -> List.of(new Form(forSizes.apply(groupSizes), "")));
  }

  NamedAlgorithm(
      String title,
      String support,
      boolean spansTwoLevels,
      Function<List<Integer>, List<Form>> forms) {
    this.title = title;
    this.support = support;
    this.spansTwoLevels = spansTwoLevels;
    this.forms = forms;
  }

  /**
   * Whether the algorithm can run the operator at a level. Level0 allows what level1 does, except
   * for the algorithms that span two levels.
   */
  public boolean serves(Operator operator, int level) {
    int column =
        switch (operator) {
          case ALL_REDUCE -> 0;
          case REDUCE_SCATTER -> 1;
          case ALL_GATHER -> 2;
          case REDUCE_SCATTER_V -> 3;
          case ALL_GATHER_V -> 4;
          case BROADCAST -> 5;
          case REDUCE -> 6;
          case SCATTER, GATHER -> 7;
          case ALL_TO_ALL, ALL_TO_ALL_V, ALL_TO_ALL_VC -> 8;
        };
    int highest = Character.digit(support.charAt(column), 10);
    return level <= highest && !(level == 0 && spansTwoLevels);
  }

  public boolean spansTwoLevels() {
    return spansTwoLevels;
  }

  /** Whether this is AHC or AHC_BROKE, which take groups of any sizes and also cover level2. */
  public boolean isAhc() {
    return this == AHC || this == AHC_BROKE;
  }

  /** Whether {@code HCCL_ALGO} can name it. Only {@code MCCL_ALGO} can name the others. */
  public boolean isInHcclAlgo() {
    return this != TREE && this != COLLNET;
  }

  /** Whether the main form can be the inner algorithm of a {@link Nested}. */
  public boolean nests() {
    return serves(Operator.REDUCE_SCATTER, 1) && !isAhc();
  }

  /**
   * The forms that serve an operator, the main one first.
   *
   * @param groupSizes the sizes of the servers or superpods, for an algorithm that spans two levels
   */
  public List<Form> forms(Operator operator, List<Integer> groupSizes) {
    List<Form> all = forms.apply(groupSizes);
    return operator.hasOneShare() ? all : all.subList(0, 1);
  }

  /** The name as settings spell it. */
  @Override
  public String toString() {
    return title;
  }
}
