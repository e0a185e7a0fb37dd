package io.jccl.internal.settings;

import java.util.List;
import java.util.Locale;

/** The values of {@code HCCL_DETERMINISTIC}: what the bits of a reduction may depend on. */
public enum Determinism {
  /** On the tuner's choice, and so on what was measured at start-up. */
  FALSE,
  /** On the inputs, the layout, the settings and the size of the message. */
  TRUE,
  /** On the inputs and the rank count alone. */
  STRICT;

  static final ValueType<Determinism> TYPE =
      ValueType.oneOf(List.of(values()))
          .spelling("true", "1", "yes", "y", "on")
          .spelling("false", "0", "no", "n", "off");

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
