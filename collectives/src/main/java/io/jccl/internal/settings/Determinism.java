package io.jccl.internal.settings;

import java.util.List;
import java.util.Locale;

/** The values of {@code HCCL_DETERMINISTIC}: what the bits of a reduction may depend on. */
public enum Determinism {
  /** The bits may depend on the tuner's choice, and so on what was measured at start-up. */
  FALSE,
  /** The bits depend on the inputs, the layout, the settings and the size of the message. */
  TRUE,
  /** The bits depend on the inputs and the rank count alone. */
  STRICT;

  static final ValueType<Determinism> TYPE =
      ValueType.oneOf(List.of(values()))
          .alias("true", "1", "yes", "y", "on")
          .alias("false", "0", "no", "n", "off");

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
