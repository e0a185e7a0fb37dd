package io.jccl.internal.settings;

/** The properties that a row of the {@link SettingsTable} can have. */
public enum SettingFlag {
  /** All ranks of a communicator must have the same value. */
  SHARED,
  /** The setting overrides an automatic choice, and so is unfit for production. */
  DEBUGGING,
  /** The setting takes effect, but has been tested only on emulated devices. */
  NEVER_ON_HARDWARE,
  /** The setting is checked, but has a meaning only on Ascend NPUs. */
  NEEDS_NPU
}
