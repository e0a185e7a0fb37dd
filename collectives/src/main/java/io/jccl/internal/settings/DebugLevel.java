package io.jccl.internal.settings;

/** The values of {@code MCCL_DEBUG}. Each level includes those before it. */
public enum DebugLevel {
  VERSION,
  WARN,
  INFO,
  TRACE
}
