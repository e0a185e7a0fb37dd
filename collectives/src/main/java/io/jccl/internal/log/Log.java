package io.jccl.internal.log;

import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/** One rank's log. {@code MCCL_DEBUG} sends it to standard output, in NCCL's line format. */
public final class Log {
  private final int level;
  private final Set<Subsystem> subsystems = EnumSet.noneOf(Subsystem.class);
  private final String host;
  private final int rank;
  private final Set<String> advised = ConcurrentHashMap.newKeySet();

  public Log(Settings settings, String host, int rank) {
    this.level = settings.get(SettingsTable.DEBUG).map(DebugLevel::ordinal).orElse(-1);
    if (shows(DebugLevel.INFO)) {
      subsystems.addAll(settings.get(SettingsTable.DEBUG_SUBSYS));
    }
    this.host = host;
    this.rank = rank;
  }

  public boolean shows(DebugLevel wanted) {
    return level >= wanted.ordinal();
  }

  public boolean shows(Subsystem subsystem) {
    return subsystems.contains(subsystem);
  }

  public void info(Subsystem subsystem, String text) {
    if (shows(subsystem)) {
      print(DebugLevel.INFO, subsystem + ": " + text);
    }
  }

  /** The first lines of a communicator: the version, and what became of the settings. */
  public void announce(Settings settings) {
    print(DebugLevel.VERSION, Version.TEXT);
    settings.warnings().forEach(this::advise);
    for (Setting<?> setting : SettingsTable.all()) {
      if (shows(Subsystem.ENV) && !settings.origin(setting).equals(Settings.DEFAULT_ORIGIN)) {
        String caveat = setting.inertBecause().map(" has no effect: "::concat).orElse("");
        info(Subsystem.ENV, settings.describe(setting) + caveat);
      }
    }
  }

  /** On the call path, ask {@link #shows} first, so that a silent log costs nothing. */
  public void print(DebugLevel wanted, String text) {
    if (shows(wanted)) {
      // One write, so that the lines of several processes do not mix.
      System.out.print(
          "%s:%s:%s [%s] JCCL %s %s%n"
              .formatted(
                  host,
                  ProcessHandle.current().pid(),
                  Thread.currentThread().getId(),
                  rank,
                  wanted,
                  text.replace("\n", "\n    ")));
    }
  }

  /** Something that the user should fix. It is said once, through SLF4J if this log is silent. */
  public void advise(String text) {
    if (!advised.add(text)) {
      return;
    }
    if (shows(DebugLevel.WARN)) {
      print(DebugLevel.WARN, text);
    } else {
      LoggerFactory.getLogger("io.jccl").warn("rank {}: {}", rank, text);
    }
  }
}
