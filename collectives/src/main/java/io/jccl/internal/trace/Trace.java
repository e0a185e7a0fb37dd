package io.jccl.internal.trace;

import static io.jccl.internal.trace.TraceFormat.field;

import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.PointToPointCall;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import io.jccl.spi.CommunicatorListener;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The record of a rank's calls that {@code jccl replay} reads; docs/logging.md has its format. Each
 * line is written before its call runs, so a call that hangs is the last one in the log.
 */
public final class Trace {
  private final Log log;
  private final int rank;

  /** The lines of the batch that is being recorded, which are dropped if its group throws. */
  private final List<String> batch = new ArrayList<>();

  private String communicator = "";
  private long lines;
  private @Nullable CommunicatorListener listener;

  /**
   * Whether lines are written: from joining until closing, if the log's level is TRACE or a
   * listener wants them.
   */
  private boolean open;

  /** Whether calls are traced now. Those that JCCL makes on its own behalf are not. */
  private boolean recordsCalls;

  public Trace(Log log, int rank) {
    this.log = log;
    this.rank = rank;
  }

  /** Gives the listener every line too, if it wants them. Call this before {@link #join}. */
  public synchronized void shareWith(CommunicatorListener candidate) {
    listener = candidate.wantsTrace() ? candidate : null;
  }

  public synchronized void join(
      String id, @Nullable String parent, Layout layout, Settings settings) {
    if (!log.shows(DebugLevel.TRACE) && listener == null) {
      return;
    }
    communicator = id;
    open = true;
    recordsCalls = true;
    StringBuilder text = new StringBuilder("join");
    text.append(field("size", layout.ranks()));
    text.append(field("server", layout.serverOf(rank)));
    text.append(field("superpod", layout.superpodOf(rank)));
    text.append(parent == null ? "" : field("parent", parent));
    for (Setting<?> setting : SettingsTable.all()) {
      if (setting.shared() && settings.differsFromDefault(setting)) {
        text.append(field(setting.name(), StringUtils.deleteWhitespace(settings.text(setting))));
      }
    }
    write(text.toString());
  }

  public void add(CollectiveCall call) {
    if (recordsCalls) {
      batch.add(TraceFormat.of(call, rank));
    }
  }

  public void add(PointToPointCall message) {
    if (recordsCalls) {
      batch.add(TraceFormat.of(message));
    }
  }

  /** Writes the calls added so far, after {@code heading} if they are a group or asynchronous. */
  public void start(@Nullable String heading) {
    if (recordsCalls) {
      synchronized (this) {
        if (heading != null) {
          write(heading + field("calls", batch.size()));
        }
        batch.forEach(this::write);
      }
    }
  }

  public void dropBatch() {
    if (!batch.isEmpty()) {
      batch.clear();
    }
  }

  /** Runs a split, and writes one line in place of all the calls that {@code splitting} makes. */
  public <T extends @Nullable Object> T split(int color, int key, Supplier<T> splitting) {
    write("split" + field("color", color) + field("key", key));
    boolean recordedCalls = recordsCalls;
    recordsCalls = false;
    try {
      return splitting.get();
    } finally {
      recordsCalls = recordedCalls;
    }
  }

  public void await() {
    if (log.shows(DebugLevel.TRACE) || listener != null) {
      write("await");
    }
  }

  public void abort(Throwable cause) {
    write("abort " + Settings.quote(String.valueOf(cause)));
  }

  public synchronized void close() {
    write("close");
    open = false;
  }

  /** Writes a line with its number, so that a reader knows when one is lost. */
  private synchronized void write(String text) {
    if (open) {
      String line = communicator + " #" + lines++ + " " + text;
      log.print(DebugLevel.TRACE, line);
      if (listener != null) {
        listener.onTrace(line);
      }
    }
  }
}
