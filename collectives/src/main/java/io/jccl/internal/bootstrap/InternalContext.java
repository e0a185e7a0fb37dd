package io.jccl.internal.bootstrap;

import io.jccl.internal.log.Log;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.TransportContext;

/** What every {@link TransportContext} is, with the parts that only JCCL's own transports use. */
public record InternalContext(Settings settings, Log log) implements TransportContext {
  @Override
  public String setting(String name) {
    return SettingsTable.all().stream()
        .filter(setting -> setting.name().equals(name))
        .map(settings::text)
        .findAny()
        .orElseThrow(() -> new IllegalArgumentException("no setting is " + Settings.quote(name)));
  }

  @Override
  public void info(String message) {
    log.info(Subsystem.NET, message);
  }

  @Override
  public void warn(String message) {
    log.advise(message);
  }
}
