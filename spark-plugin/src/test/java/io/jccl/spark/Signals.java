package io.jccl.spark;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Signals for the executors of a {@link LocalCluster}. */
public final class Signals {
  private Signals() {}

  public static void send(String name, long pid) {
    try {
      new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid).start().onExit().join();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
