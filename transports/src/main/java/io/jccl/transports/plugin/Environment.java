package io.jccl.transports.plugin;

import io.jccl.internal.bootstrap.InternalContext;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.presets.NetPlugin;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Shows settings to plugins, which read them with {@code getenv}. For one thread at a time. */
final class Environment {
  /** What plugins written for NCCL read. The others would only steer a real NCCL in the process. */
  private static final Pattern ALSO_FOR_NCCL =
      Pattern.compile("MCCL_((SOCKET|NSOCKS|IB|NET_GDR|COLLNET|CROSS|DMABUF)_\\w+)");

  /** What each changed variable was before. */
  private final Map<String, Optional<String>> originals = new HashMap<>();

  private Map<String, String> shown = Map.of();

  /** The settings that some source gave. JCCL's own are left out, since they hold secrets. */
  static Map<String, String> variablesOf(InternalContext context) {
    Settings settings = context.settings();
    Map<String, String> variables = new TreeMap<>();
    for (Setting<?> setting : SettingsTable.all()) {
      if (setting.name().startsWith("JCCL_")
          || settings.origin(setting).equals(Settings.DEFAULT_ORIGIN)) {
        continue;
      }
      String value = asPluginsReadIt(settings, setting);
      variables.put(setting.name(), value);
      var network = ALSO_FOR_NCCL.matcher(setting.name());
      if (network.matches()) {
        String alias = "NCCL_" + network.group(1);
        String users = System.getenv(alias);
        if (users == null) {
          variables.put(alias, value);
        } else if (!users.equals(value)) {
          context.warn(
              "a plugin made for NCCL reads %s=%s from the environment, and not %s"
                  .formatted(alias, Settings.quote(users), settings.describe(setting)));
        }
      }
    }
    return variables;
  }

  /** They use {@code strtoll}, which takes {@code true} for 0 and {@code 4M} for 4. */
  private static String asPluginsReadIt(Settings settings, Setting<?> setting) {
    Object value = settings.get(setting);
    if (value instanceof Optional<?> optional && optional.isPresent()) {
      value = optional.get();
    }
    if (value instanceof Boolean on) {
      return on ? "1" : "0";
    }
    return value instanceof Number ? value.toString() : settings.text(setting);
  }

  /** Shows these variables in place of those shown before. */
  void show(Map<String, String> variables) {
    for (String name : shown.keySet()) {
      if (!variables.containsKey(name)) {
        NetPlugin.writeVariable(name, originals.remove(name).orElse(null));
      }
    }
    variables.forEach(
        (name, value) -> {
          originals.computeIfAbsent(name, key -> Optional.ofNullable(NetPlugin.readVariable(key)));
          if (!value.equals(shown.get(name))) {
            NetPlugin.writeVariable(name, value);
          }
        });
    shown = variables;
  }
}
