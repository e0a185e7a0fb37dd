package io.jccl.transports.plugin;

import io.jccl.internal.bootstrap.InternalContext;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Subsystem;
import io.jccl.presets.NetPlugin;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * A communicator's use of what the ABI has only one of in a process: the environment and the
 * logger. Both follow the newest communicator that is open.
 */
final class Tenancy implements AutoCloseable {
  private static final long RELAY_NANOS = 50_000_000;

  // The ABI's levels, and its subsystems from bit 0 up.
  private static final int VERSION = 1;
  private static final int WARN = 2;
  private static final int INFO = 3;
  private static final int TRACE = 5;
  private static final List<Subsystem> SUBSYSTEMS =
      List.of(
          Subsystem.INIT,
          Subsystem.COLL,
          Subsystem.P2P,
          Subsystem.SHM,
          Subsystem.NET,
          Subsystem.GRAPH,
          Subsystem.TUNING,
          Subsystem.ENV,
          Subsystem.ALLOC);

  /** Newest first. It guards the environment too. */
  private static final Deque<Tenancy> OPEN = new ArrayDeque<>();

  private static final Environment ENVIRONMENT = new Environment();

  private final Log log;
  private final Map<String, String> variables;
  private volatile boolean closed;

  private Tenancy(InternalContext context) {
    this.log = context.log();
    this.variables = Environment.variablesOf(context);
  }

  static Tenancy open(InternalContext context) {
    Tenancy tenancy = new Tenancy(context);
    synchronized (OPEN) {
      relayLog();
      OPEN.push(tenancy);
      tenancy.takeOver();
    }
    if (tenancy.log.shows(DebugLevel.VERSION)) {
      Thread relay = new Thread(tenancy::relayUntilClosed, "jccl-plugin-log");
      relay.setDaemon(true);
      relay.start();
    }
    return tenancy;
  }

  private void takeOver() {
    ENVIRONMENT.show(variables);
    // Warnings are always kept, to explain a failure with.
    NetPlugin.setLogLevel(
        log.shows(DebugLevel.TRACE) ? TRACE : log.shows(DebugLevel.INFO) ? INFO : WARN);
  }

  private void relayUntilClosed() {
    while (!closed) {
      relayLog();
      LockSupport.parkNanos(RELAY_NANOS);
    }
  }

  /** Writes what plugins have logged so far. */
  static void relayLog() {
    long[] kind = new long[2];
    synchronized (OPEN) {
      for (String line; (line = NetPlugin.takeLogLine(kind)) != null; ) {
        if (!OPEN.isEmpty()) {
          OPEN.element().write((int) kind[0], kind[1], "plugin: " + line);
        }
      }
    }
  }

  private void write(int level, long subsystems, String line) {
    if (level <= WARN) {
      log.print(level <= VERSION ? DebugLevel.VERSION : DebugLevel.WARN, line);
      return;
    }
    for (int bit = 0; bit < SUBSYSTEMS.size(); bit++) {
      if ((subsystems >> bit & 1) != 0 && log.shows(SUBSYSTEMS.get(bit))) {
        // The TRACE level is kept for the calls that jccl replay reads.
        log.info(SUBSYSTEMS.get(bit), line);
        return;
      }
    }
  }

  @Override
  public void close() {
    closed = true;
    synchronized (OPEN) {
      relayLog();
      OPEN.remove(this);
      if (OPEN.isEmpty()) {
        ENVIRONMENT.show(Map.of());
      } else {
        OPEN.element().takeOver();
      }
    }
  }
}
