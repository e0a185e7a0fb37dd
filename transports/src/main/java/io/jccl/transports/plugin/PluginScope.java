package io.jccl.transports.plugin;

import io.jccl.presets.NetPlugin;
import io.jccl.spi.TransportContext;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Connects a communicator to the environment variables that plugins read, and to the logger that
 * they write to. A process has only one of each, so both follow the newest communicator that is
 * open.
 */
final class PluginScope implements AutoCloseable {
  private static final long RELAY_NANOS = 50_000_000;

  // These are the ABI's log levels, and then its subsystems from bit 0 up.
  private static final int VERSION = 1;
  private static final int WARN = 2;
  private static final int INFO = 3;
  private static final int TRACE = 5;
  private static final List<String> SUBSYSTEMS =
      List.of("INIT", "COLL", "P2P", "SHM", "NET", "GRAPH", "TUNING", "ENV", "ALLOC");

  /** The open scopes, the newest first. Its lock guards the environment too. */
  private static final Deque<PluginScope> OPEN = new ArrayDeque<>();

  private static final PluginEnvironment ENVIRONMENT = new PluginEnvironment();

  private final TransportContext context;
  private final Map<String, String> variables;
  private volatile boolean closed;

  private PluginScope(TransportContext context) {
    this.context = context;
    this.variables = PluginEnvironment.variablesOf(context, System.getenv());
  }

  static PluginScope open(TransportContext context) {
    PluginScope scope = new PluginScope(context);
    synchronized (OPEN) {
      relayLog();
      OPEN.push(scope);
      scope.activate();
    }
    if (context.logs("VERSION")) {
      Thread relay = new Thread(scope::relayUntilClosed, "jccl-plugin-log");
      relay.setDaemon(true);
      relay.start();
    }
    return scope;
  }

  private void activate() {
    ENVIRONMENT.export(variables);
    // The plugin's warnings are always collected, since an error quotes the last one.
    NetPlugin.setLogLevel(context.logs("TRACE") ? TRACE : context.logs("INFO") ? INFO : WARN);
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
      context.log(level <= VERSION ? "VERSION" : "WARN", line);
      return;
    }
    for (int bit = 0; bit < SUBSYSTEMS.size(); bit++) {
      if ((subsystems >> bit & 1) != 0 && context.logs(SUBSYSTEMS.get(bit))) {
        // A plugin's TRACE lines are logged under their subsystem, as its INFO lines are. JCCL's
        // own TRACE level is reserved for the record of calls that the command "jccl replay" reads.
        context.log(SUBSYSTEMS.get(bit), line);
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
        ENVIRONMENT.export(Map.of());
      } else {
        OPEN.element().activate();
      }
    }
  }
}
