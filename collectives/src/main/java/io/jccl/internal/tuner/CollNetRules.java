package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Determinism;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import java.util.List;
import java.util.Optional;

/**
 * Decides whether the settings allow CollNet, in which the network's switches reduce. All ranks
 * have the same values of these settings, so all decide alike.
 */
public final class CollNetRules {
  private CollNetRules() {}

  /** Says why CollNet is off whatever the network can do, or is empty if it is allowed. */
  public static Optional<String> obstacle(Layout layout, Settings settings) {
    if (!settings.get(SettingsTable.COLLNET_ENABLE)) {
      return Optional.of("MCCL_COLLNET_ENABLE is not 1");
    }
    if (layout.serverCount() < settings.get(SettingsTable.COLLNET_NODE_THRESHOLD)) {
      return Optional.of(
          "the number of servers, %s, is below %s"
              .formatted(
                  layout.serverCount(), settings.describe(SettingsTable.COLLNET_NODE_THRESHOLD)));
    }
    return ruledOutBy(settings).map(setting -> settings.describe(setting) + " rules it out");
  }

  private static Optional<Setting<?>> ruledOutBy(Settings settings) {
    if (settings.get(SettingsTable.TLS)) {
      return Optional.of(SettingsTable.TLS);
    }
    // A network reduces in an order of its own, which may follow the timing of packets.
    if (settings.get(SettingsTable.DETERMINISTIC) != Determinism.FALSE) {
      return Optional.of(SettingsTable.DETERMINISTIC);
    }
    if (!settings.get(SettingsTable.PROTO).protocols().contains(Protocol.SIMPLE)) {
      return Optional.of(SettingsTable.PROTO);
    }
    if (!settings.get(SettingsTable.MCCL_ALGO).algorithms().contains(NamedAlgorithm.COLLNET)) {
      return Optional.of(SettingsTable.MCCL_ALGO);
    }
    if (settings.get(SettingsTable.HCCL_ALGO).forces(Operator.ALL_REDUCE)) {
      return Optional.of(SettingsTable.HCCL_ALGO);
    }
    return Optional.empty();
  }

  /**
   * Whether {@code MCCL_ALGO} allows only CollNet, so that the user must be warned if CollNet is
   * off.
   */
  public static boolean isDemanded(Settings settings) {
    return settings
        .get(SettingsTable.MCCL_ALGO)
        .algorithms()
        .equals(List.of(NamedAlgorithm.COLLNET));
  }
}
