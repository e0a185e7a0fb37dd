package io.jccl.internal.settings;

import java.util.Optional;

/**
 * A valid text that takes the place of what a user wrote.
 *
 * @param text empty for the setting's default
 * @param remark completes the warning "NAME=value ...". It is empty for a mere other spelling.
 */
public record Substitute(String text, Optional<String> remark) {

  /** The user's text means exactly this one. */
  static Optional<Substitute> spelled(Object text) {
    return Optional.of(new Substitute(text.toString(), Optional.empty()));
  }

  /** JCCL cannot do just what the user's text says, so it warns and does the nearest thing. */
  static Optional<Substitute> because(String reason, Object text) {
    String outcome = text.toString().isEmpty() ? "it counts as unset" : text + " is used";
    return Optional.of(new Substitute(text.toString(), Optional.of(reason + ", so " + outcome)));
  }

  /** This substitute's own substitute, with the remarks of both. */
  Substitute then(Substitute next) {
    return new Substitute(
        next.text,
        remark
            .map(first -> first + next.remark.map("; that "::concat).orElse(""))
            .or(next::remark));
  }
}
