package io.jccl.internal.settings;

import java.util.Optional;

/**
 * A valid value that takes the place of what a user wrote for a setting.
 *
 * @param text empty for the setting's default
 * @param remark completes the warning "NAME=value ...". It is empty if {@code text} means the same
 *     as what the user wrote.
 */
public record Correction(String text, Optional<String> remark) {

  /** Corrects without a warning, since {@code text} means exactly what the user wrote. */
  static Optional<Correction> silent(Object text) {
    return Optional.of(new Correction(text.toString(), Optional.empty()));
  }

  /** Corrects with a warning, since JCCL can only do the nearest thing to what the user wrote. */
  static Optional<Correction> withWarning(String reason, Object text) {
    String outcome = text.toString().isEmpty() ? "it counts as unset" : text + " is used";
    return Optional.of(new Correction(text.toString(), Optional.of(reason + ", so " + outcome)));
  }

  /** Applies a second correction to the result of this one, and keeps the remarks of both. */
  Correction then(Correction next) {
    return new Correction(
        next.text,
        remark
            .map(first -> first + next.remark.map("; that "::concat).orElse(""))
            .or(next::remark));
  }
}
