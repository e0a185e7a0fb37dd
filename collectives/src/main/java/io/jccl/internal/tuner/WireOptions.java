package io.jccl.internal.tuner;

import io.jccl.internal.settings.Protocol;

/** How a schedule goes on the wire: in which format, and over how many parallel sets of links. */
public record WireOptions(Protocol protocol, int channels) {
  @Override
  public String toString() {
    return "%s on %s channel%s".formatted(protocol, channels, channels == 1 ? "" : "s");
  }
}
