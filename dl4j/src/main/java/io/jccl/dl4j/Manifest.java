package io.jccl.dl4j;

import static java.util.Objects.requireNonNull;

import io.jccl.dl4j.internal.checkpoint.FitSettings;
import io.jccl.dl4j.internal.checkpoint.Origin;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** The JSON at the head of a checkpoint, and the rules for going on from that checkpoint. */
record Manifest(Origin origin, History history) {
  private static final ObjectMapper JSON = new ObjectMapper();

  static Manifest parse(String json) throws IOException {
    return JSON.readValue(json, Manifest.class);
  }

  String toJson() throws IOException {
    return JSON.writeValueAsString(this);
  }

  /**
   * Returns the position from which a fit goes on.
   *
   * <p>An unfinished fit may go on with other settings, such as a smaller batch after it ran out of
   * memory. A finished one may not, as its model would pass for the result of the new settings.
   *
   * @param own the origin of the fit that would go on
   * @param place what an error calls the checkpoint's folder
   * @throws IllegalArgumentException if that fit may not go on from this checkpoint
   */
  History resume(Origin own, String place, Consumer<String> warnings) {
    Optional<String> objection = own.objectionTo(origin).or(() -> objectionOfSettings(own));
    if (objection.isPresent()) {
      throw new IllegalArgumentException(
          "The checkpoint in %s is from %s. Match it, empty the folder or name another."
              .formatted(place, objection.get()));
    }
    List<String> changes = own.settingsDifferentFrom(origin, /* withRanks= */ true);
    String changed = changes.isEmpty() ? "the rows lie otherwise" : String.join("; ", changes);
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

  private Optional<String> objectionOfSettings(Origin own) {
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
    List<String> changes = own.settingsDifferentFrom(origin, /* withRanks= */ noStepLeft);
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
