package io.jccl.internal.launch;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.CostParameters;
import io.jccl.internal.tuner.Tuner;
import io.jccl.presets.HostKernels;
import io.jccl.presets.Posix;
import io.jccl.spi.Launcher;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Loads JCCL's code in a new JVM while a rank still waits for the others. Loading takes most of the
 * time that a first communicator needs to start. Without this, the other ranks would begin to load
 * only once rank 0 had finished loading.
 */
public final class Preload {
  private static final AtomicBoolean STARTED = new AtomicBoolean();

  private Preload() {}

  /** Loads the network code and the tuner on a thread of their own, once in each process. */
  public static void startInBackground() {
    if (!STARTED.getAndSet(true)) {
      var thread = new Thread(Preload::loadJavaCode, "jccl-preload");
      thread.setDaemon(true);
      // Whatever fails here fails again when a rank joins, and is explained there.
      thread.setUncaughtExceptionHandler((failed, error) -> {});
      thread.start();
    }
  }

  private static void loadJavaCode() {
    Bootstrap.load().preload();
    var tuner =
        new Tuner(Layout.parse("2"), CostParameters.DEFAULT, Settings.of(Map.of(), Launcher.NONE));
    tuner.estimates(Operator.ALL_REDUCE, Long.BYTES);
  }

  /**
   * Loads the native libraries on the calling thread. In the background that could deadlock with a
   * framework that loads JavaCPP at the same time, since two of its classes initialize each other.
   */
  public static void loadNativeCode() {
    HostKernels.requireLoaded();
    Posix.requireLoaded();
  }
}
