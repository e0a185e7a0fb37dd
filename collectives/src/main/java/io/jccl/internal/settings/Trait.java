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
  NEEDS_NPU;

  Optional<String> inertBecause() {
    return switch (this) {
      case SHARED, DEBUGGING, NEVER_ON_HARDWARE -> Optional.empty();
      case NEEDS_NPU -> Optional.of("the host plans every call");
    };
  }
}
