package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.Catalogue;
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

/** Which algorithms the settings let one operator use at each level, and what that overrides. */
final class AlgorithmRules {
  private static final int FEWEST_SUPERPODS_ALWAYS_HALVED = 8;

  final HcclAlgo.Levels forced;
  final Determinism determinism;

  private final LevelSizes shape;
  private final Operator operator;
  private final List<Catalogue> allowed;
  private final boolean fallsBack;
  private final Set<String> notes = new LinkedHashSet<>();

  /**
   * @param fallsBack whether a level that {@code MCCL_ALGO} leaves nothing takes ring or pairwise
   */
  AlgorithmRules(LevelSizes shape, Settings settings, Operator operator, boolean fallsBack) {
    this.shape = shape;
    this.operator = operator;
    this.fallsBack = fallsBack;
    forced = settings.get(SettingsTable.HCCL_ALGO).levelsFor(operator);
    allowed = settings.get(SettingsTable.MCCL_ALGO).algorithms();
    determinism =
        operator.reduces() ? settings.get(SettingsTable.DETERMINISTIC) : Determinism.FALSE;
  }

  /** What may run at a level, of the algorithms that are usable in the place to be filled. */
  List<Catalogue> options(int level, Predicate<Catalogue> usable) {
    Optional<Catalogue> named = forcedAt(level);
    if (named.isPresent()) {
      return Stream.of(fitted(named.get(), level)).filter(usable).toList();
    }
    List<Catalogue> options = allowedAt(level).stream().filter(usable).toList();
    Catalogue fallback = isAllToAll() ? Catalogue.PAIRWISE : Catalogue.RING;
    if (options.isEmpty() && fallsBack && usable.test(fallback)) {
      note("MCCL_ALGO allows nothing for level%d, so it takes %s", level, fallback);
      return List.of(fallback);
    }
    return options;
  }

  Optional<Catalogue> forcedAt(int level) {
    return level == 0 ? Optional.empty() : level == 1 ? forced.level1() : forced.level2();
  }

  List<Catalogue> allowedAt(int level) {
    if (level == 2 && allowed.contains(level2Default())) {
      return List.of(level2Default());
    }
    // CollNet fills no single level: it is a candidate of its own, where the network has it.
    return allowed.stream()
        .filter(entry -> entry != Catalogue.COLLNET && misfit(entry, level).isEmpty())
        .toList();
  }

  /** HCCL's documented rule, which no price overrules. */
  private Catalogue level2Default() {
    int superpods = shape.teamSize(2);
    boolean halves =
        superpods >= FEWEST_SUPERPODS_ALWAYS_HALVED || Integer.bitCount(superpods) == 1;
    Catalogue byRule = halves ? Catalogue.HALVING_DOUBLING : Catalogue.RING;
    return byRule.serves(operator, 2) ? byRule : substitute(2);
  }

  private Catalogue fitted(Catalogue entry, int level) {
    Optional<String> misfit = misfit(entry, level);
    if (misfit.isEmpty()) {
      return entry;
    }
    Catalogue substitute = substitute(level);
    note("level%d takes %s in place of %s, which %s", level, substitute, entry, misfit.get());
    return substitute;
  }

  private Catalogue substitute(int level) {
    return Stream.of(Catalogue.NHR, Catalogue.HALVING_DOUBLING, Catalogue.RING)
        .filter(entry -> entry.serves(operator, level))
        .findFirst()
        .orElse(Catalogue.PAIRWISE);
  }

  /** Why an algorithm cannot run at a level, to follow the word "which". */
  Optional<String> misfit(Catalogue entry, int level) {
    if (!entry.serves(operator, level)) {
      return Optional.of("does not serve this operator there");
    }
    if (entry.isAhc() && !ahcFractionsFit()) {
      return Optional.of("cannot cut the data finely enough for groups of these sizes");
    }
    if (entry != Catalogue.PIPELINE) {
      return Optional.empty();
    }
    if (level == 2) {
      return shape.levels.size() > 1
          ? Optional.empty()
          : Optional.of("needs several ranks in each superpod");
    }
    if (!shape.equalServers || !shape.uses(0) || forced.flat()) {
      return Optional.of("needs a server level, with equal servers of several ranks");
    }
    return determinism == Determinism.FALSE
        ? Optional.empty()
        : Optional.of("HCCL_DETERMINISTIC rules out");
  }

  /** A bound of AHC's blocks has the product of two teams' sizes and their number below it. */
  private boolean ahcFractionsFit() {
    List<Integer> teams = ahcSpansSuperpods() ? shape.superpodSizes : shape.serverSizes;
    long largest = shape.teamSize(ahcSpansSuperpods() ? 1 : 0);
    long nesting = ahcSpansSuperpods() ? shape.teamSize(0) : 1;
    return largest * largest * teams.size() * nesting <= Integer.MAX_VALUE;
  }

  /** Whether AHC's teams are the superpods. Otherwise they are the servers. */
  boolean ahcSpansSuperpods() {
    return shape.uses(2) && shape.equalServers && !forced.flat();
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
