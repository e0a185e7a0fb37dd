package io.jccl.internal.settings;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;

/**
 * The host and the superpod to which the layout assigns a process. Settings can override both.
 *
 * @param superpod empty if no setting names one
 */
public record HostIdentity(String host, String superpod) {

  /**
   * Applies the overrides to a process's real host name.
   *
   * @throws BadSettingException if the superpod is to come from {@code JCCL_SUPERPOD_MAP}, and that
   *     has no entry for this host
   */
  public static HostIdentity of(Settings settings, String hostName, String executorId) {
    String host = expand(settings.get(SettingsTable.HOST_ID).orElse("%h"), hostName, executorId);
    String superpod =
        settings
            .get(SettingsTable.SUPERPOD_ID)
            .map(id -> expand(id, hostName, executorId))
            .orElseGet(() -> mappedSuperpod(settings, host));
    return new HostIdentity(host, superpod);
  }

  /** Returns the kernel's name for the machine, which needs no DNS lookup. */
  public static String machineName() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String mappedSuperpod(Settings settings, String host) {
    Setting<Optional<SuperpodMap>> setting = SettingsTable.SUPERPOD_MAP;
    Optional<SuperpodMap> map = settings.get(setting);
    if (map.isEmpty()) {
      return "";
    }
    return map.get()
        .superpodOf(host)
        .orElseThrow(
            () ->
                new BadSettingException(
                    "%s (from %s) has no entry for the host %s. Add one, or *=NAME for all others."
                        .formatted(setting, settings.origin(setting), Settings.quote(host))));
  }

  private static String expand(String text, String hostName, String executorId) {
    return StringUtils.replaceEach(
        text, new String[] {"%%", "%h", "%e"}, new String[] {"%", hostName, executorId});
  }
}
