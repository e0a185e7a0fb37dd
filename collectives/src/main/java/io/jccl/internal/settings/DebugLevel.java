package io.jccl.internal.settings;

import java.util.List;

/** The values of {@code MCCL_DEBUG}. Each level includes those before it. */
public enum DebugLevel {
  VERSION,
  WARN,
  INFO,
  TRACE;

  static final ValueType<DebugLevel> TYPE =
      ValueType.oneOf(List.of(values()))
          .alias("", "NONE", "OFF", "NO", "FALSE", "0")
          .alias("WARN", "WARNING")
          .approximateAlias("WARN", "is no level here", "ERROR")
          .approximateAlias(
              "INFO", "is no level here", "ABORT", "DEBUG", "VERBOSE", "ON", "YES", "TRUE", "1");
}
