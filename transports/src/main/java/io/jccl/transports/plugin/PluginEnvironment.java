package io.jccl.transports.plugin;

import io.jccl.presets.NetPlugin;
import io.jccl.spi.TransportContext;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Exports JCCL's settings to the process's environment, where network plugins read them with {@code
 * getenv}. Only one thread at a time may use an instance.
 */
final class PluginEnvironment {
  /**
   * The settings that match this pattern are also exported as {@code NCCL_*}, which plugins written
   * for NCCL read. Other settings are not, since that would only affect a real NCCL library in the
   * same process.
   */
  private static final Pattern ALSO_FOR_NCCL =
      Pattern.compile("MCCL_((SOCKET|NSOCKS|IB|NET_GDR|COLLNET|CROSS|DMABUF)_\\w+)");

  /** The value that each changed variable had before. */
  private final Map<String, Optional<String>> originals = new HashMap<>();

  private Map<String, String> exported = Map.of();

  /**
   * Returns the variables to export, which are the settings that were given explicitly. Those named
   * {@code JCCL_*} are left out, since they may hold secrets.
   */
  static Map<String, String> variablesOf(
      TransportContext context, Map<String, String> environment) {
    Map<String, String> variables = new TreeMap<>();
    // A setting in the environment that is not among the given ones has been hidden by a blank in
    // a higher source, so plugins must not see it either.
    for (String name : environment.keySet()) {
      if (!name.startsWith("JCCL_") && isSetting(context, name)) {
        variables.put(name, "");
      }
    }
    for (String name : context.givenSettings()) {
      if (name.startsWith("JCCL_")) {
        continue;
      }
      String value = asPluginsReadIt(context, name);
      variables.put(name, value);
      var network = ALSO_FOR_NCCL.matcher(name);
      if (network.matches()) {
        String alias = "NCCL_" + network.group(1);
        String ofUser = environment.get(alias);
        if (ofUser == null) {
          variables.put(alias, value);
        } else if (!ofUser.equals(value)) {
          context.warn(
              "a plugin made for NCCL reads %s=%s from the environment, and not %s"
                  .formatted(alias, TransportContext.quote(ofUser), context.describe(name)));
        }
      }
    }
    return variables;
  }

  private static boolean isSetting(TransportContext context, String name) {
    try {
      context.setting(name);
      return true;
    } catch (IllegalArgumentException unknown) {
      return false;
    }
  }

  /**
   * Writes switches and sizes as plain numbers, since plugins use {@code strtoll}, which takes
   * {@code true} for 0 and {@code 4M} for 4.
   */
  private static String asPluginsReadIt(TransportContext context, String name) {
    Object value = context.setting(name, Object.class).orElse("");
    if (value instanceof Boolean on) {
      return on ? "1" : "0";
    }
    return value instanceof Number ? value.toString() : context.setting(name);
  }

  /**
   * Exports these variables, and restores the original value of each that was exported before and
   * is not among them.
   */
  void export(Map<String, String> variables) {
    for (String name : exported.keySet()) {
      if (!variables.containsKey(name)) {
        NetPlugin.writeVariable(name, originals.remove(name).orElse(null));
      }
    }
    variables.forEach(
        (name, value) -> {
          originals.computeIfAbsent(name, key -> Optional.ofNullable(NetPlugin.readVariable(key)));
          if (!value.equals(exported.get(name))) {
            NetPlugin.writeVariable(name, value);
          }
        });
    exported = variables;
  }
}
