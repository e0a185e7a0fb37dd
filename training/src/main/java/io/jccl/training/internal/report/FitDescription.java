package io.jccl.training.internal.report;

import java.io.Serializable;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * What was trained, how and when, for the report.
 *
 * @param settings the values by the names of the trainer's setters, in the order to show them
 */
public record FitDescription(Instant began, ModelDescription model, Map<String, String> settings)
    implements Serializable {
  /** A model's kind, such as its class and data type, and its layers. */
  public record ModelDescription(String kind, List<LayerRow> layers) implements Serializable {}

  /** One row of the report's table of layers. */
  public record LayerRow(String name, String type, long weights, String updater)
      implements Serializable {}
}
