package io.jccl.djl.internal.network;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Keeps DJL off the network while its engine loads. Left alone, DJL then asks a cloud's metadata
 * service who it runs for, reports that to its makers, and downloads the libraries that it lacks.
 */
final class Offline {
  private static final String OFFLINE_PROPERTY = "ai.djl.offline";
  private static final String OPT_OUT = "OPT_OUT_TRACKING";

  private Offline() {}

  /**
   * Runs the action in DJL's offline mode. The mode ends with the action, since the application may
   * want DJL's model zoo. Tracking stays off.
   *
   * @throws IllegalStateException without running the action, if the environment overrides either
   */
  static <T> T call(Map<String, String> environment, Supplier<T> action) {
    // DJL prefers these variables to its properties, and takes any value but "true" for false.
    for (String name : List.of("DJL_OFFLINE", OPT_OUT)) {
      if (!Boolean.parseBoolean(environment.getOrDefault(name, "true"))) {
        throw new IllegalStateException(
            "JCCL loads DJL only offline, which the environment variable %s prevents. Unset it, or set it to true."
                .formatted(name));
      }
    }
    System.setProperty(OPT_OUT, "true");
    String before = System.setProperty(OFFLINE_PROPERTY, "true");
    try {
      return action.get();
    } finally {
      if (before == null) {
        System.clearProperty(OFFLINE_PROPERTY);
      } else {
        System.setProperty(OFFLINE_PROPERTY, before);
      }
    }
  }
}
