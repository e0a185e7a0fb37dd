package io.jccl.internal.settings;

import java.util.Optional;

/** What sets a row of the {@link SettingsTable} apart. */
public enum Trait {
  /** All ranks of a communicator must have the same value. */
  SHARED,
  /** It defeats the automatic choices, and so is unfit for production. */
  DEBUGGING,
  /** It acts, but has met only emulated or stand-in devices. */
  NEVER_ON_HARDWARE,
  NEEDS_GPU,
  NEEDS_VERBS,
  NEEDS_PLUGIN,
  NEEDS_NPU,
  /** It needs a GPU, but the decision that it governs can be seen in {@code jccl topo}. */
  ONLY_REPORTED;

  Optional<String> inertBecause() {
    return switch (this) {
      case SHARED, DEBUGGING, NEVER_ON_HARDWARE -> Optional.empty();
      case NEEDS_GPU -> Optional.of("JCCL does not use GPUs yet");
      case NEEDS_VERBS -> Optional.of("JCCL has no InfiniBand transport yet");
      case NEEDS_PLUGIN -> Optional.of("JCCL loads no network plugin yet");
      case NEEDS_NPU -> Optional.of("the host plans every call");
      case ONLY_REPORTED -> Optional.of("it only decides what jccl topo reports");
    };
  }
}
