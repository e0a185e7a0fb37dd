package io.jccl.training.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The JSON at the start of a checkpoint, and the rules for resuming from that checkpoint. The names
 * of the fields are part of the checkpoint format.
 *
 * @param origin identifies the fit that wrote the checkpoint
 * @param history how far that fit had come
 */
public record CheckpointManifest(FitIdentity origin, FitHistory history) {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static CheckpointManifest parse(String json) throws IOException {
    return JSON.readValue(json, CheckpointManifest.class);
  }

  public String toJson() throws IOException {
    return JSON.writeValueAsString(this);
  }

  /**
   * Returns the position from which a fit goes on.
   *
   * <p>An unfinished fit may go on with other settings, such as a smaller batch after it ran out of
   * memory. A finished one may not, as its model would pass for the result of the new settings.
   *
   * @param own the identity of the fit that would go on
   * @param areRanksSet whether the user has chosen that fit's number of ranks. If the cluster has
   *     chosen it, a finished fit on another number is no conflict
   * @param location what an error calls the checkpoint's folder
   * @throws IllegalArgumentException if that fit may not go on from this checkpoint
   */
  public FitHistory resume(
      FitIdentity own, boolean areRanksSet, String location, Consumer<String> warnings) {
    Optional<String> conflict =
        own.conflictWith(origin).or(() -> conflictOfSettings(own, areRanksSet));
    if (conflict.isPresent()) {
      throw new IllegalArgumentException(
          "The checkpoint in %s is from %s. Match it, empty the folder or name another."
              .formatted(location, conflict.get()));
    }
    List<String> changes = own.settingsDifferentFrom(origin, /* withRanks= */ true);
    String changed =
        changes.isEmpty() ? "the rows are spread differently" : String.join("; ", changes);
    if (history.stepsOfEpoch > 0 && own.orderHash() != origin.orderHash()) {
      warnings.accept(
          ("Epoch %d begins again, from the checkpoint's weights, as its position in the data no"
                  + " longer holds: %s")
              .formatted(epochsBegun(), changed));
      history.beginEpoch();
    } else if (!changes.isEmpty()) {
      warnings.accept(
          "The first %d steps come from a checkpoint with other settings: %s"
              .formatted(history.steps, changed));
    }
    return history;
  }

  private Optional<String> conflictOfSettings(FitIdentity own, boolean areRanksSet) {
    // Equal ids mean that a fit is restarting from a checkpoint that it wrote itself.
    if (own.fit().equals(origin.fit())) {
      return Optional.empty();
    }
    FitSettings settings = requireNonNull(own.settings());
    if (epochsBegun() > settings.epochs()) {
      return Optional.of(
          "epoch %d, and this fit ends with epoch %d".formatted(epochsBegun(), settings.epochs()));
    }
    boolean noStepLeft = endsFitOf(settings);
    boolean wasFinished = origin.settings() != null && endsFitOf(origin.settings());
    List<String> changes =
        own.settingsDifferentFrom(origin, /* withRanks= */ noStepLeft && areRanksSet);
    return (noStepLeft || wasFinished) && !changes.isEmpty()
        ? Optional.of("a finished fit with other settings: " + String.join("; ", changes))
        : Optional.empty();
  }

  private boolean endsFitOf(FitSettings settings) {
    return history.isFinished(settings.epochs(), settings.patience());
  }

  private int epochsBegun() {
    return history.epochs.size() + Integer.signum(history.stepsOfEpoch);
  }
}
