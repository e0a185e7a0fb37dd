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
          .spelling("", "NONE", "OFF", "NO", "FALSE", "0")
          .spelling("WARN", "WARNING")
          .nearest("WARN", "is no level here", "ERROR")
          .nearest(
              "INFO", "is no level here", "ABORT", "DEBUG", "VERBOSE", "ON", "YES", "TRUE", "1");
}
