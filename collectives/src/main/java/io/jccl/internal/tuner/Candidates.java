package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.CollectiveSchedules;
import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Lowering.FoldOrder;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Determinism;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Lists the ways in which the {@link AlgorithmRules} let an operator run on a layout. */
final class Candidates {
  private final LevelSizes sizes;
  private final Operator operator;
  private final AlgorithmRules rules;

  private Candidates(LevelSizes sizes, Settings settings, Operator operator, boolean fallsBack) {
    this.sizes = sizes;
    this.operator = operator;
    this.rules = new AlgorithmRules(sizes, settings, operator, fallsBack);
  }

  /**
   * Returns at least one candidate. One that {@code MCCL_ALGO} excludes is returned only if nothing
   * else can run.
   *
   * @param hasCollNet whether the network reduces, and the {@link CollNetRules} let it
   */
  static List<Choice> of(
      LevelSizes sizes, Settings settings, Operator operator, boolean hasCollNet) {
    List<Choice> allowed = new Candidates(sizes, settings, operator, false).list(hasCollNet);
    return allowed.isEmpty()
        ? new Candidates(sizes, settings, operator, true).list(false)
        : allowed;
  }

  /**
   * Returns the candidates that keep to a {@link FoldLimit}, whatever the settings force. They are
   * all meshes: there the operands of a reduction each stand for equally many inputs, so the mean
   * of the operands is the mean of the inputs.
   */
  static List<Choice> meshes(
      LevelSizes sizes, Settings settings, Operator operator, FoldLimit folds) {
    Candidates all = new Candidates(sizes, settings, operator, false);
    boolean oneServer = sizes.serverSizes.size() == 1;
    List<AlgorithmStack> flat = all.forms(NamedAlgorithm.FULLMESH, oneServer ? 0 : 1, List.of());
    List<AlgorithmStack> stacks = new ArrayList<>(flat);
    boolean hasTwoLevels = !oneServer && sizes.uses(0) && sizes.equalServers;
    if (folds == FoldLimit.AT_MOST_TWO
        && hasTwoLevels
        && all.rules.determinism != Determinism.STRICT) {
      AlgorithmStack inner = all.forms(NamedAlgorithm.FULLMESH, 0, List.of()).get(0);
      flat.forEach(outer -> stacks.add(inner.inside(outer, sizes.teamSize(0))));
    }
    boolean overrides =
        settings.get(SettingsTable.HCCL_ALGO).forces(operator)
            || !settings
                .get(SettingsTable.MCCL_ALGO)
                .algorithms()
                .contains(NamedAlgorithm.FULLMESH);
    String note = ": a mean of integers or 16-bit floats takes fullmesh, which keeps it accurate";
    return all.candidatesOf(
        stacks, FoldOrder.BY_RANK, overrides ? List.of(operator + note) : List.of());
  }

  private List<Choice> list(boolean hasCollNet) {
    List<AlgorithmStack> stacks = new ArrayList<>(stacks());
    if (hasCollNet && NamedAlgorithm.COLLNET.serves(operator, 1)) {
      stacks.addAll(collNet());
    }
    FoldOrder foldOrder =
        rules.determinism == Determinism.STRICT ? FoldOrder.BY_HALVES : FoldOrder.BY_RANK;
    return candidatesOf(stacks, foldOrder, rules.notes());
  }

  private List<Choice> candidatesOf(
      List<AlgorithmStack> stacks, FoldOrder foldOrder, List<String> notes) {
    List<Choice> candidates = new ArrayList<>();
    for (AlgorithmStack stack : stacks) {
      CollectiveSchedules collective =
          new CollectiveSchedules(operator, stack.algorithm(), sizes.members, foldOrder);
      String description = stack.describe(sizes.levels.size() > 1);
      candidates.add(new Choice(collective, description, stack.names(), notes));
    }
    return List.copyOf(candidates);
  }

  private List<AlgorithmStack> stacks() {
    boolean oneServer = sizes.serverSizes.size() == 1;
    if (rules.determinism == Determinism.STRICT) {
      // In a mesh all ranks' values meet in one reduction, so one order serves any layout.
      return forms(NamedAlgorithm.FULLMESH, oneServer ? 0 : 1, List.of());
    }
    if (!sizes.uses(2)) {
      rules.noteUnused(2, "all ranks are in one superpod");
    }
    if (oneServer && !rules.forced.flat()) {
      rules.noteUnused(1, "all ranks are on one server; level0:null would run it over them");
      return each(rules.options(0, entry -> true), 0);
    }
    List<NamedAlgorithm> ahc = imposedAhc();
    if (!ahc.isEmpty()) {
      return ahc.stream().flatMap(entry -> ahc(entry).stream()).toList();
    }
    if (rules.forced.flat() || !sizes.isRegular() || rules.isAllToAll()) {
      if (sizes.uses(2)) {
        rules.noteUnused(2, "the level1 algorithm runs over all ranks");
      }
      return overAllRanks(entry -> true);
    }
    return regular();
  }

  /** AHC takes over the upper levels when it is forced, and when the superpods are unequal. */
  private List<NamedAlgorithm> imposedAhc() {
    Optional<NamedAlgorithm> level1 = rules.forcedAt(1);
    if (rules.whyUnusable(NamedAlgorithm.AHC, 1).isPresent()) {
      return List.of();
    }
    if (level1.filter(NamedAlgorithm::isAhc).isPresent()) {
      return List.of(level1.get());
    }
    if (sizes.equalSuperpods || rules.forced.flat()) {
      return List.of();
    }
    List<NamedAlgorithm> variants =
        level1.isPresent()
            ? List.of(NamedAlgorithm.AHC)
            : rules.allowedAt(1).stream().filter(NamedAlgorithm::isAhc).toList();
    for (int level = 1; level <= 2 && !variants.isEmpty(); level++) {
      rules.noteUnused(level, "the superpods differ in server count, which takes AHC");
    }
    return variants;
  }

  private List<AlgorithmStack> regular() {
    if (!sizes.uses(1)) {
      rules.noteUnused(1, "each superpod has one server");
    }
    List<AlgorithmStack> stacks = new ArrayList<>(fromLevel(sizes.levels));
    boolean unforced = sizes.levels.stream().allMatch(level -> rules.forcedAt(level).isEmpty());
    // A flat algorithm is a candidate only within one superpod, or as a last resort, since it would
    // bypass HCCL's rule for level2.
    if (unforced && (stacks.isEmpty() || (sizes.uses(0) && !sizes.uses(2)))) {
      stacks.addAll(overAllRanks(entry -> entry != NamedAlgorithm.PIPELINE));
    }
    return stacks;
  }

  /**
   * Returns all ways to cover these levels of a regular layout, with the lowest level innermost.
   */
  private List<AlgorithmStack> fromLevel(List<Integer> levels) {
    int level = levels.get(0);
    if (levels.size() == 1) {
      return each(rules.options(level, entry -> !entry.spansTwoLevels()), level);
    }
    List<Integer> above = levels.subList(1, levels.size());
    List<AlgorithmStack> stacks = new ArrayList<>(inside(level, fromLevel(above)));
    if (!rules.options(above.get(0), entry -> entry == NamedAlgorithm.PIPELINE).isEmpty()) {
      stacks.addAll(pipelines(level, above));
    }
    return stacks;
  }

  private List<AlgorithmStack> inside(int level, List<AlgorithmStack> outers) {
    List<AlgorithmStack> stacks = new ArrayList<>();
    if (!outers.isEmpty()) {
      for (NamedAlgorithm entry : rules.options(level, e -> e.nests() && !e.spansTwoLevels())) {
        AlgorithmStack inner = forms(entry, level, List.of()).get(0);
        outers.forEach(outer -> stacks.add(inner.inside(outer, sizes.teamSize(level))));
      }
    }
    return stacks;
  }

  /** A pipeline runs its mesh at {@code level}, and its ring at the first of the levels above. */
  private List<AlgorithmStack> pipelines(int level, List<Integer> above) {
    int ringLevel = above.get(0);
    if (!rules.forcedAt(level).equals(Optional.of(NamedAlgorithm.PIPELINE))) {
      rules.noteUnused(level, "the pipeline of level2 covers level1 as well");
    }
    List<Integer> teams = Collections.nCopies(sizes.teamSize(ringLevel), sizes.teamSize(level));
    AlgorithmStack pipeline =
        forms(NamedAlgorithm.PIPELINE, ringLevel, teams)
            .get(0)
            .naming(level, level == 0 ? NamedAlgorithm.FULLMESH : NamedAlgorithm.PIPELINE);
    if (above.size() == 1) {
      return List.of(pipeline);
    }
    int width = sizes.teamSize(level) * sizes.teamSize(ringLevel);
    return fromLevel(above.subList(1, above.size())).stream()
        .map(outer -> pipeline.inside(outer, width))
        .toList();
  }

  private List<AlgorithmStack> overAllRanks(Predicate<NamedAlgorithm> usable) {
    List<AlgorithmStack> stacks = new ArrayList<>();
    for (NamedAlgorithm entry : rules.options(1, usable)) {
      if (entry.isAhc()) {
        stacks.addAll(ahc(entry));
      } else if (entry.spansTwoLevels()) {
        stacks.add(forms(entry, 1, sizes.serverSizes).get(0).naming(0, NamedAlgorithm.FULLMESH));
      } else {
        stacks.addAll(forms(entry, 1, List.of()));
      }
    }
    return stacks;
  }

  /** The network reduces across all servers at once, whatever their superpods. */
  private List<AlgorithmStack> collNet() {
    return forms(NamedAlgorithm.COLLNET, 1, sizes.serverSizes).stream()
        .map(stack -> sizes.uses(0) ? stack.naming(0, NamedAlgorithm.FULLMESH) : stack)
        .map(stack -> sizes.uses(2) ? stack.naming(2, NamedAlgorithm.COLLNET) : stack)
        .toList();
  }

  private List<AlgorithmStack> ahc(NamedAlgorithm variant) {
    boolean overSuperpods = rules.ahcSpansSuperpods();
    AlgorithmStack ahc =
        forms(variant, 1, overSuperpods ? sizes.superpodSizes : sizes.serverSizes).get(0);
    if (sizes.uses(2)) {
      ahc = ahc.naming(2, variant);
    }
    if (!sizes.uses(0)) {
      return List.of(ahc);
    }
    return overSuperpods ? inside(0, List.of(ahc)) : List.of(ahc.naming(0, NamedAlgorithm.NHR));
  }

  private List<AlgorithmStack> each(List<NamedAlgorithm> entries, int level) {
    return entries.stream().flatMap(entry -> forms(entry, level, List.of()).stream()).toList();
  }

  private List<AlgorithmStack> forms(NamedAlgorithm entry, int level, List<Integer> teams) {
    return entry.forms(operator, teams).stream()
        .map(form -> AlgorithmStack.of(entry, form, level))
        .toList();
  }
}
