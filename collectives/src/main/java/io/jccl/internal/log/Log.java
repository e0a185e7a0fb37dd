package io.jccl.internal.log;

import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * One rank's log, in NCCL's line format. On the call path, ask {@code shows} before making a text,
 * so that a silent log costs nothing. Thread-safe.
 */
public final class Log {
  private static final long PID = ProcessHandle.current().pid();

  private final int level;
  private final Set<Subsystem> subsystems = EnumSet.noneOf(Subsystem.class);
  private final String host;
  private final int rank;
  private final Set<String> advised = ConcurrentHashMap.newKeySet();

  /** The file that the log goes to, or null for standard output. */
  private volatile @Nullable DebugFile file;

  public Log(Settings settings, String host, int rank) {
    this.level = settings.get(SettingsTable.DEBUG).map(DebugLevel::ordinal).orElse(-1);
    this.host = host;
    this.rank = rank;
    if (shows(DebugLevel.INFO)) {
      subsystems.addAll(settings.get(SettingsTable.DEBUG_SUBSYS));
    }
    Optional<String> name = settings.get(SettingsTable.DEBUG_FILE);
    if (name.isPresent() && shows(DebugLevel.WARN)) {
      try {
        file = DebugFile.named(name.get(), host, PID);
      } catch (IOException e) {
        fallBackToStandardOutput(settings.describe(SettingsTable.DEBUG_FILE), e);
      }
    }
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

  /**
   * Writes a communicator's first lines: the version, the settings that were given, and warnings
   * about them.
   */
  public void announce(Settings settings) {
    print(DebugLevel.VERSION, Version.TEXT);
    settings.warnings().forEach(this::advise);
    for (Setting<?> setting : SettingsTable.all()) {
      if (shows(Subsystem.ENV) && settings.isGiven(setting)) {
        String caveat = setting.whyNoEffect().map(" has no effect: "::concat).orElse("");
        info(Subsystem.ENV, settings.describe(setting) + caveat);
      }
    }
  }

  /**
   * Warns of something that the user should fix. Each text is given once, through SLF4J if this log
   * is off.
   */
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

  /** Logs a failure that leaves the communicator usable, and returns it for the caller to throw. */
  public <E extends RuntimeException> E refusal(E failure) {
    print(DebugLevel.WARN, "a call is refused: " + failure.getMessage());
    return failure;
  }

  public void print(DebugLevel wanted, String text) {
    if (shows(wanted)) {
      String origin = host + ":" + PID + ":" + Thread.currentThread().getId() + " [" + rank + "]";
      write(origin + " JCCL " + wanted + " " + text.replace("\n", "\n    ") + "\n");
    }
  }

  /** Writes a line with one call, so that the lines of several ranks do not mix. */
  private void write(String line) {
    DebugFile target = file;
    if (target != null) {
      try {
        target.append(line);
        return;
      } catch (IOException e) {
        fallBackToStandardOutput(target.toString(), e);
      }
    }
    System.out.print(line);
  }

  private void fallBackToStandardOutput(String name, IOException cause) {
    file = null;
    advise(
        "The log goes to standard output, since %s cannot be written: %s"
            .formatted(name, cause.getMessage()));
  }
}
