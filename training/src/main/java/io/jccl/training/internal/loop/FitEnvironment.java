package io.jccl.training.internal.loop;

import io.jccl.training.internal.state.ScratchFile;
import java.io.Serializable;
import java.util.List;

/**
 * The services that a fit needs from a platform such as Spark: scratch files, core counts,
 * cancellation and memory limits. The driver and each rank use their own copy.
 */
public interface FitEnvironment extends ScratchFile.Factory, Serializable {
  /** Returns the cores that the application has set for each rank, alike in every process. */
  int configuredCores();

  /** Throws if the platform has cancelled the calling rank. */
  void throwIfCancelled();

  /** Returns a warning for each limit that is too low for ranks that need so much native memory. */
  List<String> offHeapWarnings(long bytesPerProcess);
}
