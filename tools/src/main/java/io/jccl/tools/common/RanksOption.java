package io.jccl.tools.common;

import io.jccl.internal.topology.Layout;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options {@code --layout} and {@code --ranks}, of which a command takes exactly one. */
public final class RanksOption {
  @Option(
      names = "--layout",
      paramLabel = "L",
      description = "The ranks of each server, with / between superpods: 2,3/4 or 512x8.")
  private @Nullable String layout;

  @Option(names = "--ranks", paramLabel = "N", description = "N ranks on one server.")
  private int count;

  public Layout layout(Subcommand command) {
    if (layout == null && (count < 1 || count > Layout.MAX_RANKS)) {
      throw command.usage("--ranks must be from 1 to %s, not %s", Layout.MAX_RANKS, count);
    }
    try {
      return Layout.parse(layout == null ? String.valueOf(count) : layout);
    } catch (IllegalArgumentException e) {
      throw command.usage("%s", e.getMessage());
    }
  }

  /** Whether the ranks were given as a layout, which says what server each is on. */
  public boolean namesServers() {
    return layout != null;
  }
}
