package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Determinism;
import io.jccl.internal.settings.HcclAlgo;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Decides which algorithms the settings let one operator use at each level, and notes where it
 * cannot follow them. Level0 is inside a server, level1 between servers, and level2 between
 * superpods. {@code HCCL_ALGO} forces a level's algorithm, and {@code MCCL_ALGO} limits the rest.
 */
final class AlgorithmRules {
  private static final int MIN_SUPERPODS_ALWAYS_HALVED = 8;

  final HcclAlgo.Levels forced;
  final Determinism determinism;

  private final LevelSizes sizes;
  private final Operator operator;
  private final List<NamedAlgorithm> allowed;
  private final boolean fallsBack;
  private final Set<String> notes = new LinkedHashSet<>();

  /**
   * @param fallsBack whether to use ring or pairwise at a level where {@code MCCL_ALGO} allows none
   */
  AlgorithmRules(LevelSizes sizes, Settings settings, Operator operator, boolean fallsBack) {
    this.sizes = sizes;
    this.operator = operator;
    this.fallsBack = fallsBack;
    forced = settings.get(SettingsTable.HCCL_ALGO).levelsFor(operator);
    allowed = settings.get(SettingsTable.MCCL_ALGO).algorithms();
    determinism =
        operator.reduces() ? settings.get(SettingsTable.DETERMINISTIC) : Determinism.FALSE;
  }

  /** Returns the algorithms that may run at a level, among those that pass the caller's test. */
  List<NamedAlgorithm> options(int level, Predicate<NamedAlgorithm> usable) {
    Optional<NamedAlgorithm> named = forcedAt(level);
    if (named.isPresent()) {
      return Stream.of(orSubstitute(named.get(), level)).filter(usable).toList();
    }
    List<NamedAlgorithm> options = allowedAt(level).stream().filter(usable).toList();
    NamedAlgorithm fallback = isAllToAll() ? NamedAlgorithm.PAIRWISE : NamedAlgorithm.RING;
    if (options.isEmpty() && fallsBack && usable.test(fallback)) {
      note("MCCL_ALGO allows nothing for level%d, so it takes %s", level, fallback);
      return List.of(fallback);
    }
    return options;
  }

  Optional<NamedAlgorithm> forcedAt(int level) {
    return level == 0 ? Optional.empty() : level == 1 ? forced.level1() : forced.level2();
  }

  List<NamedAlgorithm> allowedAt(int level) {
    if (level == 2 && allowed.contains(level2Default())) {
      return List.of(level2Default());
    }
    // CollNet spans all levels, so Candidates adds it separately where the network has it.
    return allowed.stream()
        .filter(entry -> entry != NamedAlgorithm.COLLNET && whyUnusable(entry, level).isEmpty())
        .toList();
  }

  /** Follows HCCL's documented rule for level2, which the cost model does not overrule. */
  private NamedAlgorithm level2Default() {
    int superpods = sizes.teamSize(2);
    boolean halves = superpods >= MIN_SUPERPODS_ALWAYS_HALVED || Integer.bitCount(superpods) == 1;
    NamedAlgorithm byRule = halves ? NamedAlgorithm.HALVING_DOUBLING : NamedAlgorithm.RING;
    return byRule.serves(operator, 2) ? byRule : substitute(2);
  }

  private NamedAlgorithm orSubstitute(NamedAlgorithm entry, int level) {
    Optional<String> whyUnusable = whyUnusable(entry, level);
    if (whyUnusable.isEmpty()) {
      return entry;
    }
    NamedAlgorithm substitute = substitute(level);
    note("level%d takes %s in place of %s, which %s", level, substitute, entry, whyUnusable.get());
    return substitute;
  }

  private NamedAlgorithm substitute(int level) {
    return Stream.of(NamedAlgorithm.NHR, NamedAlgorithm.HALVING_DOUBLING, NamedAlgorithm.RING)
        .filter(entry -> entry.serves(operator, level))
        .findFirst()
        .orElse(NamedAlgorithm.PAIRWISE);
  }

  /** Says why an algorithm cannot run at a level, in words that follow "which" in a note. */
  Optional<String> whyUnusable(NamedAlgorithm entry, int level) {
    if (!entry.serves(operator, level)) {
      return Optional.of("does not serve this operator there");
    }
    if (entry.isAhc() && !ahcFractionsFit()) {
      return Optional.of("cannot cut the data finely enough for groups of these sizes");
    }
    if (entry != NamedAlgorithm.PIPELINE) {
      return Optional.empty();
    }
    if (level == 2) {
      return sizes.levels.size() > 1
          ? Optional.empty()
          : Optional.of("needs several ranks in each superpod");
    }
    if (!sizes.equalServers || !sizes.uses(0) || forced.flat()) {
      return Optional.of("needs a server level, with equal servers of several ranks");
    }
    return determinism == Determinism.FALSE
        ? Optional.empty()
        : Optional.of("HCCL_DETERMINISTIC rules out");
  }

  /**
   * The denominator of a block's bound in AHC can be the product of two teams' sizes and the number
   * of teams, and it must fit an int.
   */
  private boolean ahcFractionsFit() {
    List<Integer> teams = ahcSpansSuperpods() ? sizes.superpodSizes : sizes.serverSizes;
    long largest = sizes.teamSize(ahcSpansSuperpods() ? 1 : 0);
    long nesting = ahcSpansSuperpods() ? sizes.teamSize(0) : 1;
    return largest * largest * teams.size() * nesting <= Integer.MAX_VALUE;
  }

  /** Whether AHC's teams are the superpods. Otherwise they are the servers. */
  boolean ahcSpansSuperpods() {
    return sizes.uses(2) && sizes.equalServers && !forced.flat();
  }

  boolean isAllToAll() {
    return operator.plain() == Operator.ALL_TO_ALL;
  }

  /** Notes that a level's algorithm does not run, if one is forced. */
  void noteUnused(int level, String reason) {
    forcedAt(level).ifPresent(entry -> note("level%d:%s is not used: %s", level, entry, reason));
  }

  private void note(String format, Object... arguments) {
    notes.add(operator + ": " + format.formatted(arguments));
  }

  List<String> notes() {
    return List.copyOf(notes);
  }
}
