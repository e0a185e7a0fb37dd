package io.jccl.internal.tuner;

import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Determinism;
import io.jccl.internal.settings.HcclAlgo;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Picks the cheapest way to run a call. It never sees which rank asks, so all choose alike. An
 * operator's candidates are listed and profiled once, whatever the sizes. Thread-safe.
 */
public final class Tuner {
  private final LevelSizes shape;
  private final Settings settings;
  private final CostModel costModel;
  private final Optional<String> collNetObstacle;
  private final boolean hasCollNet;
  private final Map<Key, List<Candidate>> candidates = new ConcurrentHashMap<>();
  private final Map<Key, List<Profile>> profiles = new ConcurrentHashMap<>();

  private record Key(Operator operator, FoldLimit folds) {}

  /**
   * @param figures ignored unless the settings {@link #usesMeasurements}
   */
  public Tuner(Layout layout, Figures figures, Settings settings) {
    // Nearness follows where the scheduler put each rank, which differs from run to run too.
    Layout order = usesMeasurements(settings) ? layout : layout.inRankOrder();
    this.shape = new LevelSizes(order);
    this.settings = settings;
    Figures fixed = Figures.DEFAULT.reducingIn(LinkFigures.NETWORK);
    this.costModel = new CostModel(order, usesMeasurements(settings) ? figures : fixed);
    this.collNetObstacle = CollNetRules.obstacle(layout, settings);
    this.hasCollNet = figures.inNetwork().isPresent() && collNetObstacle.isEmpty();
  }

  /** False if the settings ask for choices that repeat, since a measurement does not. */
  public static boolean usesMeasurements(Settings settings) {
    return settings.get(SettingsTable.MEASURE_LINKS)
        && settings.get(SettingsTable.DETERMINISTIC) == Determinism.FALSE;
  }

  boolean hasCollNet() {
    return hasCollNet;
  }

  /** All ways to run an operator that the settings allow. There is at least one. */
  public List<Choice> candidates(Operator operator) {
    return List.copyOf(candidatesOf(new Key(operator, FoldLimit.ANY)));
  }

  /**
   * The cheapest candidate.
   *
   * @param bytes the larger of a rank's two buffers: the root's for Scatter and Gather, and for the
   *     AlltoAll family what one rank sends on average. The same on all ranks.
   */
  public Choice choose(Operator operator, long bytes) {
    List<Candidate> all = candidatesOf(new Key(operator, FoldLimit.ANY));
    return all.size() == 1 ? all.get(0) : estimates(operator, bytes).get(0).choice();
  }

  /** The price of every candidate, cheapest first. See {@link #choose} for the bytes. */
  public List<Estimate> estimates(Operator operator, long bytes) {
    return estimates(operator, bytes, FoldLimit.ANY);
  }

  /** The same for the candidates that keep to a limit on folds. */
  public List<Estimate> estimates(Operator operator, long bytes, FoldLimit folds) {
    Key call = new Key(operator, folds);
    List<Candidate> all = candidatesOf(call);
    List<Profile> profiled =
        profiles.computeIfAbsent(
            call, key -> all.stream().map(one -> costModel.profile(one.collective())).toList());
    List<Estimate> estimates = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      estimates.add(profiled.get(i).estimate(all.get(i), bytes));
    }
    // As floats, prices that differ only by rounding are a tie, and the earlier candidate wins.
    estimates.sort(Comparator.comparingDouble(estimate -> (float) estimate.nanos()));
    return estimates;
  }

  /** The settings that another overrides, for the caller to log once. */
  public List<String> warnings() {
    if (settings.get(SettingsTable.DETERMINISTIC) != Determinism.STRICT) {
      return collNetObstacle
          .filter(reason -> CollNetRules.isDemanded(settings))
          .map("CollNet is off: "::concat)
          .stream()
          .toList();
    }
    return settingsThatForceReductions(settings).stream()
        .map("HCCL_DETERMINISTIC=strict overrides %s: reductions run as a flat fullmesh"::formatted)
        .toList();
  }

  /** The names of the settings that force or limit the algorithm of a reduction. */
  static List<String> settingsThatForceReductions(Settings settings) {
    HcclAlgo forced = settings.get(SettingsTable.HCCL_ALGO);
    List<String> forcing = new ArrayList<>();
    if (Arrays.stream(Operator.values()).filter(Operator::reduces).anyMatch(forced::forces)) {
      forcing.add(SettingsTable.HCCL_ALGO.name());
    }
    if (!settings.text(SettingsTable.MCCL_ALGO).isEmpty()) {
      forcing.add(SettingsTable.MCCL_ALGO.name());
    }
    return forcing;
  }

  private List<Candidate> candidatesOf(Key call) {
    return candidates.computeIfAbsent(
        call,
        key ->
            key.folds() == FoldLimit.ANY
                ? Candidates.of(shape, settings, key.operator(), hasCollNet)
                : Candidates.meshes(shape, settings, key.operator(), key.folds()));
  }
}
