package io.jccl.tools.common;

import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** A subcommand of {@code jccl}, with its output streams and its way to refuse bad usage. */
public abstract class Subcommand {
  @SuppressWarnings("NullAway.Init") // Set by picocli.
  @Spec
  protected CommandSpec spec;

  protected final PrintWriter out() {
    return spec.commandLine().getOut();
  }

  protected final PrintWriter err() {
    return spec.commandLine().getErr();
  }

  protected final void warn(String text) {
    err().println("warning: " + text);
  }

  /** Returns the error that prints the message and the usage, and makes the command exit with 2. */
  public final ParameterException usage(String format, @Nullable Object... arguments) {
    return new ParameterException(spec.commandLine(), format.formatted(arguments));
  }
}
