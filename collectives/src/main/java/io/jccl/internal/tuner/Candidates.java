package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.Catalogue;
import io.jccl.internal.algorithm.CollectiveSchedules;
import io.jccl.internal.schedule.Lowering.Fold;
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
  private final LevelSizes shape;
  private final Operator operator;
  private final AlgorithmRules rules;

  private Candidates(LevelSizes shape, Settings settings, Operator operator, boolean fallsBack) {
    this.shape = shape;
    this.operator = operator;
    this.rules = new AlgorithmRules(shape, settings, operator, fallsBack);
  }

  /**
   * Never empty. An algorithm that {@code MCCL_ALGO} excludes runs only if nothing else can.
   *
   * @param hasCollNet whether the network reduces, and the {@link CollNetRules} let it
   */
  static List<Candidate> of(
      LevelSizes shape, Settings settings, Operator operator, boolean hasCollNet) {
    List<Candidate> allowed = new Candidates(shape, settings, operator, false).list(hasCollNet);
    return allowed.isEmpty()
        ? new Candidates(shape, settings, operator, true).list(false)
        : allowed;
  }

  /**
   * The candidates that keep to a limit on folds, whatever is forced. In a mesh, the operands of a
   * fold all stand for equally many inputs, so the mean of the operands is the mean of those.
   */
  static List<Candidate> meshes(
      LevelSizes shape, Settings settings, Operator operator, FoldLimit folds) {
    Candidates all = new Candidates(shape, settings, operator, false);
    boolean oneServer = shape.serverSizes.size() == 1;
    List<AlgorithmStack> flat = all.forms(Catalogue.FULLMESH, oneServer ? 0 : 1, List.of());
    List<AlgorithmStack> stacks = new ArrayList<>(flat);
    boolean hasTwoLevels = !oneServer && shape.uses(0) && shape.equalServers;
    if (folds == FoldLimit.AT_MOST_TWO
        && hasTwoLevels
        && all.rules.determinism != Determinism.STRICT) {
      AlgorithmStack inner = all.forms(Catalogue.FULLMESH, 0, List.of()).get(0);
      flat.forEach(outer -> stacks.add(inner.inside(outer, shape.teamSize(0))));
    }
    boolean overrides =
        settings.get(SettingsTable.HCCL_ALGO).forces(operator)
            || !settings.get(SettingsTable.MCCL_ALGO).algorithms().contains(Catalogue.FULLMESH);
    String note = ": a mean of integers or 16-bit floats takes fullmesh, which keeps it accurate";
    return all.candidatesOf(stacks, Fold.BY_RANK, overrides ? List.of(operator + note) : List.of());
  }

  private List<Candidate> list(boolean hasCollNet) {
    List<AlgorithmStack> stacks = new ArrayList<>(stacks());
    if (hasCollNet && Catalogue.COLLNET.serves(operator, 1)) {
      stacks.addAll(collNet());
    }
    Fold fold = rules.determinism == Determinism.STRICT ? Fold.BY_HALVES : Fold.BY_RANK;
    return candidatesOf(stacks, fold, rules.notes());
  }

  private List<Candidate> candidatesOf(List<AlgorithmStack> stacks, Fold fold, List<String> notes) {
    List<Candidate> candidates = new ArrayList<>();
    for (AlgorithmStack stack : stacks) {
      CollectiveSchedules collective =
          new CollectiveSchedules(operator, stack.algorithm(), shape.members, fold);
      String description = stack.describe(shape.levels.size() > 1);
      candidates.add(new Candidate(collective, description, stack.names(), notes));
    }
    return List.copyOf(candidates);
  }

  private List<AlgorithmStack> stacks() {
    boolean oneServer = shape.serverSizes.size() == 1;
    if (rules.determinism == Determinism.STRICT) {
      // In a mesh every rank's value reaches the fold unreduced, so one order serves any layout.
      return forms(Catalogue.FULLMESH, oneServer ? 0 : 1, List.of());
    }
    if (!shape.uses(2)) {
      rules.noteUnused(2, "all ranks are in one superpod");
    }
    if (oneServer && !rules.forced.flat()) {
      rules.noteUnused(1, "all ranks are on one server; level0:null would run it over them");
      return each(rules.options(0, entry -> true), 0);
    }
    List<Catalogue> ahc = imposedAhc();
    if (!ahc.isEmpty()) {
      return ahc.stream().flatMap(entry -> ahc(entry).stream()).toList();
    }
    if (rules.forced.flat() || !shape.isRegular() || rules.isAllToAll()) {
      if (shape.uses(2)) {
        rules.noteUnused(2, "the level1 algorithm runs over all ranks");
      }
      return overAllRanks(entry -> true);
    }
    return regular();
  }

  /** AHC takes over the upper levels when it is forced, and when the superpods are unequal. */
  private List<Catalogue> imposedAhc() {
    Optional<Catalogue> level1 = rules.forcedAt(1);
    if (rules.misfit(Catalogue.AHC, 1).isPresent()) {
      return List.of();
    }
    if (level1.filter(Catalogue::isAhc).isPresent()) {
      return List.of(level1.get());
    }
    if (shape.equalSuperpods || rules.forced.flat()) {
      return List.of();
    }
    List<Catalogue> variants =
        level1.isPresent()
            ? List.of(Catalogue.AHC)
            : rules.allowedAt(1).stream().filter(Catalogue::isAhc).toList();
    for (int level = 1; level <= 2 && !variants.isEmpty(); level++) {
      rules.noteUnused(level, "the superpods differ in server count, which takes AHC");
    }
    return variants;
  }

  private List<AlgorithmStack> regular() {
    if (!shape.uses(1)) {
      rules.noteUnused(1, "each superpod has one server");
    }
    List<AlgorithmStack> stacks = new ArrayList<>(fromLevel(shape.levels));
    boolean unforced = shape.levels.stream().allMatch(level -> rules.forcedAt(level).isEmpty());
    // Between superpods a documented rule decides, which a flat run would get around.
    if (unforced && (stacks.isEmpty() || (shape.uses(0) && !shape.uses(2)))) {
      stacks.addAll(overAllRanks(entry -> entry != Catalogue.PIPELINE));
    }
    return stacks;
  }

  /** All ways to cover these levels of a regular layout, the lowest innermost. */
  private List<AlgorithmStack> fromLevel(List<Integer> levels) {
    int level = levels.get(0);
    if (levels.size() == 1) {
      return each(rules.options(level, entry -> !entry.spansTwoLevels()), level);
    }
    List<Integer> above = levels.subList(1, levels.size());
    List<AlgorithmStack> stacks = new ArrayList<>(inside(level, fromLevel(above)));
    if (!rules.options(above.get(0), entry -> entry == Catalogue.PIPELINE).isEmpty()) {
      stacks.addAll(pipelines(level, above));
    }
    return stacks;
  }

  private List<AlgorithmStack> inside(int level, List<AlgorithmStack> outers) {
    List<AlgorithmStack> stacks = new ArrayList<>();
    if (!outers.isEmpty()) {
      for (Catalogue entry : rules.options(level, e -> e.nests() && !e.spansTwoLevels())) {
        AlgorithmStack inner = forms(entry, level, List.of()).get(0);
        outers.forEach(outer -> stacks.add(inner.inside(outer, shape.teamSize(level))));
      }
    }
    return stacks;
  }

  /** A pipeline has its ring on the first of the levels above, and its mesh on this one. */
  private List<AlgorithmStack> pipelines(int level, List<Integer> above) {
    int ringLevel = above.get(0);
    if (!rules.forcedAt(level).equals(Optional.of(Catalogue.PIPELINE))) {
      rules.noteUnused(level, "the pipeline of level2 covers level1 as well");
    }
    List<Integer> teams = Collections.nCopies(shape.teamSize(ringLevel), shape.teamSize(level));
    AlgorithmStack pipeline =
        forms(Catalogue.PIPELINE, ringLevel, teams)
            .get(0)
            .naming(level, level == 0 ? Catalogue.FULLMESH : Catalogue.PIPELINE);
    if (above.size() == 1) {
      return List.of(pipeline);
    }
    int width = shape.teamSize(level) * shape.teamSize(ringLevel);
    return fromLevel(above.subList(1, above.size())).stream()
        .map(outer -> pipeline.inside(outer, width))
        .toList();
  }

  private List<AlgorithmStack> overAllRanks(Predicate<Catalogue> usable) {
    List<AlgorithmStack> stacks = new ArrayList<>();
    for (Catalogue entry : rules.options(1, usable)) {
      if (entry.isAhc()) {
        stacks.addAll(ahc(entry));
      } else if (entry.spansTwoLevels()) {
        stacks.add(forms(entry, 1, shape.serverSizes).get(0).naming(0, Catalogue.FULLMESH));
      } else {
        stacks.addAll(forms(entry, 1, List.of()));
      }
    }
    return stacks;
  }

  /** The network takes all servers at once, whatever their superpods. */
  private List<AlgorithmStack> collNet() {
    return forms(Catalogue.COLLNET, 1, shape.serverSizes).stream()
        .map(stack -> shape.uses(0) ? stack.naming(0, Catalogue.FULLMESH) : stack)
        .map(stack -> shape.uses(2) ? stack.naming(2, Catalogue.COLLNET) : stack)
        .toList();
  }

  private List<AlgorithmStack> ahc(Catalogue variant) {
    boolean overSuperpods = rules.ahcSpansSuperpods();
    AlgorithmStack ahc =
        forms(variant, 1, overSuperpods ? shape.superpodSizes : shape.serverSizes).get(0);
    if (shape.uses(2)) {
      ahc = ahc.naming(2, variant);
    }
    if (!shape.uses(0)) {
      return List.of(ahc);
    }
    return overSuperpods ? inside(0, List.of(ahc)) : List.of(ahc.naming(0, Catalogue.NHR));
  }

  private List<AlgorithmStack> each(List<Catalogue> entries, int level) {
    return entries.stream().flatMap(entry -> forms(entry, level, List.of()).stream()).toList();
  }

  private List<AlgorithmStack> forms(Catalogue entry, int level, List<Integer> teams) {
    return entry.forms(operator, teams).stream()
        .map(form -> AlgorithmStack.of(entry, form, level))
        .toList();
  }
}
