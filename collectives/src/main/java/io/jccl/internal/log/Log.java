package io.jccl.internal.log;

import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/** One rank's log. {@code MCCL_DEBUG} sends it to standard output, in NCCL's line format. */
public final class Log {
  private final int level;
  private final String host;
  private final int rank;
  private final Set<String> advised = ConcurrentHashMap.newKeySet();

  public Log(Settings settings, String host, int rank) {
    this.level = settings.get(SettingsTable.DEBUG).map(DebugLevel::ordinal).orElse(-1);
    this.host = host;
    this.rank = rank;
  }

  public boolean shows(DebugLevel wanted) {
    return level >= wanted.ordinal();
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
