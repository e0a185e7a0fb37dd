package io.jccl.training.internal.report;

import io.jccl.training.TrainingReport.EpochReport;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The figures of one epoch, over all ranks. The names of the fields are part of the checkpoint
 * format.
 *
 * @param validation the figures on the validation rows by name, or none
 */
public record EpochSummary(
    int number,
    long lastStep,
    long rows,
    double loss,
    Map<String, Double> validation,
    double seconds)
    implements EpochReport {
  /** This is the name of the loss among the validation figures. */
  public static final String LOSS = "loss";

  public EpochSummary {
    validation = Collections.unmodifiableMap(new LinkedHashMap<>(validation));
  }
}
