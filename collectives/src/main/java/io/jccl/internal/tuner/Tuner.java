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
 * Prices each way to run a call that the settings allow. It never sees which rank asks, so all
 * ranks get the same answer. An operator's candidates are listed and profiled once, for all sizes.
 * Thread-safe.
 */
public final class Tuner {
  private final LevelSizes sizes;
  private final Settings settings;
  private final CostModel costModel;
  private final Optional<String> collNetObstacle;
  private final boolean hasCollNet;
  private final Map<Key, List<Choice>> candidates = new ConcurrentHashMap<>();
  private final Map<Key, List<Profile>> profiles = new ConcurrentHashMap<>();

  private record Key(Operator operator, FoldLimit folds) {}

  /**
   * @param costs says whether the network reduces. Its figures count only as far as {@link
   *     #pricedWith} lets them.
   */
  public Tuner(Layout layout, CostParameters costs, Settings settings) {
    // A layout orders each server's ranks by NUMA node, and the OS may place them differently in
    // each run. So choices that must repeat use the order of the ranks instead.
    Layout order = usesMeasurements(settings) ? layout : layout.inRankOrder();
    this.sizes = new LevelSizes(order);
    this.settings = settings;
    this.costModel = new CostModel(order, pricedWith(costs, settings));
    this.collNetObstacle = CollNetRules.obstacle(layout, settings);
    this.hasCollNet = costs.inNetwork().isPresent() && collNetObstacle.isEmpty();
  }

  /**
   * Whether the tuner may use measured costs. It may not if the settings ask for the same choices
   * in every run, since measurements vary.
   */
  public static boolean usesMeasurements(Settings settings) {
    return settings.get(SettingsTable.MEASURE_LINKS)
        && settings.get(SettingsTable.DETERMINISTIC) == Determinism.FALSE;
  }

  /** Returns the measured costs if the settings let the tuner use them, and else the defaults. */
  public static CostParameters pricedWith(CostParameters measured, Settings settings) {
    return usesMeasurements(settings)
        ? measured
        : CostParameters.DEFAULT.reducingIn(LinkCost.NETWORK);
  }

  boolean hasCollNet() {
    return hasCollNet;
  }

  /**
   * Prices every candidate, and returns the cheapest first.
   *
   * @param bytes the larger of a rank's two buffers: the root's for Scatter and Gather, and for the
   *     AlltoAll family what one rank sends on average. It must be the same on all ranks.
   */
  public List<Estimate> estimates(Operator operator, long bytes) {
    return estimates(operator, bytes, FoldLimit.ANY);
  }

  /** Prices the candidates that keep to a limit on folds. */
  public List<Estimate> estimates(Operator operator, long bytes, FoldLimit folds) {
    List<Choice> all = candidates(operator, folds);
    List<Profile> profiled =
        profiles.computeIfAbsent(
            new Key(operator, folds),
            key -> all.stream().map(one -> costModel.profile(one.collective())).toList());
    List<Estimate> estimates = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      estimates.add(profiled.get(i).estimate(all.get(i), bytes));
    }
    // Prices are compared as floats, so that two which differ only by rounding errors tie, and the
    // earlier candidate wins.
    estimates.sort(Comparator.comparingDouble(estimate -> (float) estimate.nanos()));
    return estimates;
  }

  /** Returns a warning for each setting that another one overrides, for the caller to log once. */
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

  /** Returns all ways to run an operator that the settings allow. There is at least one. */
  public List<Choice> candidates(Operator operator, FoldLimit folds) {
    return candidates.computeIfAbsent(
        new Key(operator, folds),
        key ->
            folds == FoldLimit.ANY
                ? Candidates.of(sizes, settings, operator, hasCollNet)
                : Candidates.meshes(sizes, settings, operator, folds));
  }
}
