package io.jccl.training.internal.checkpoint;

import io.jccl.training.internal.state.StateStore;
import java.io.Closeable;
import java.io.IOException;
import java.io.Serializable;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Where one fit's checkpoints go and what becomes of them, as the driver sees it. */
public interface CheckpointLocation extends Closeable {
  /** Opens a store on a file system that rank 0 reaches by itself. */
  interface SharedStore extends Serializable {
    StateStore open(Consumer<String> warnings) throws IOException;
  }

  /**
   * What the ranks know of the location.
   *
   * @param name what messages call the location
   * @param shared null if rank 0 reaches the checkpoints through the driver
   * @param permanent whether the user has named the location, which then outlives the fit
   */
  record Address(String name, @Nullable SharedStore shared, boolean permanent)
      implements Serializable {}

  Address address();

  /** Returns the checkpoints, for the driver to read and write. */
  StateStore store() throws IOException;

  /** Removes the checkpoints of a fit that has succeeded, unless they are permanent. */
  void discard();

  /** Makes a failed fit's last checkpoint outlive it, and returns its folder if there is one. */
  Optional<String> preserve() throws IOException;
}
