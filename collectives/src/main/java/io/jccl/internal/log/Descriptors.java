package io.jccl.internal.log;

import io.jccl.JcclException;
import io.jccl.presets.Posix;
import java.util.ServiceConfigurationError;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Recognises a failure that comes from running out of file descriptors, so that its message can
 * give the remedy. Netty, the JDK and JCCL's own system calls all quote the C library's text for
 * that error.
 */
public final class Descriptors {
  private static final int EMFILE = 24;
  private static final String REMEDY =
      "The process has no file descriptors left: raise ulimit -n for it, on Spark for the workers";

  private Descriptors() {}

  /** Whether running out of descriptors explains this exception. */
  public static boolean ranOut(@Nullable Throwable thrown) {
    return ExceptionUtils.getThrowableList(thrown).stream()
        .anyMatch(cause -> ranOut(String.valueOf(cause.getMessage())));
  }

  public static boolean ranOut(String error) {
    Posix.requireLoaded();
    return error.contains(Posix.errorText(EMFILE));
  }

  /** Adds the remedy to the first line, which is the one that a report shows. */
  public static String withRemedy(String text) {
    return text.contains(REMEDY) ? text : text.replaceFirst("(?m)$", ". " + REMEDY);
  }

  /** Returns the result of some set-up, or throws its failure with the remedy if that applies. */
  public static <T> T explainIfRanOut(Supplier<T> setUp) {
    try {
      return setUp.get();
    } catch (RuntimeException | ServiceConfigurationError e) {
      if (ranOut(e)) {
        throw new JcclException(withRemedy(String.valueOf(e.getMessage())), e);
      }
      throw e;
    }
  }
}
