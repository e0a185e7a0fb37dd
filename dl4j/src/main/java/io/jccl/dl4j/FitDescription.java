package io.jccl.dl4j;

import io.jccl.dl4j.internal.checkpoint.FitSettings;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Parameter;
import java.io.Serializable;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.deeplearning4j.nn.api.Layer;
import org.nd4j.linalg.learning.config.IUpdater;

/**
 * What was trained, how and when, for the report.
 *
 * @param settings the values by the names of the trainer's setters, in the order to show them
 */
record FitDescription(
    Instant began, String network, List<LayerRow> layers, Map<String, String> settings)
    implements Serializable {

  record LayerRow(String name, String type, long weights, String updater) implements Serializable {}

  static FitDescription of(Instant began, Network network, TrainingPlan plan, int ranks) {
    List<Parameter> parameters = Parameter.allOf(network);
    return new FitDescription(
        began,
        "%s of %s"
            .formatted(
                network.kind() == Network.Kind.GRAPH ? "ComputationGraph" : "MultiLayerNetwork",
                network.model().params().dataType()),
        network.layers().stream().map(layer -> rowOf(layer, parameters)).toList(),
        settingsOf(plan, ranks));
  }

  private static LayerRow rowOf(Layer layer, List<Parameter> parameters) {
    String name = String.valueOf(layer.getConfig().getLayerName());
    return new LayerRow(
        name,
        layer.conf().getLayer().getClass().getSimpleName(),
        layer.numParams(),
        parameters.stream()
            .filter(each -> name.equals(each.layer().getConfig().getLayerName()))
            .map(each -> describe(each.updater()))
            .distinct()
            .collect(Collectors.joining(", ")));
  }

  private static String describe(IUpdater updater) {
    String name = updater.getClass().getSimpleName();
    return updater.hasLearningRate() ? name + " from " + updater.getLearningRate(0, 0) : name;
  }

  private static Map<String, String> settingsOf(TrainingPlan plan, int ranks) {
    FitSettings fit = plan.settingsOn(ranks);
    Map<String, String> settings = new LinkedHashMap<>();
    settings.put("seed", Long.toString(fit.seed()));
    settings.put("ranks", Integer.toString(fit.ranks()));
    settings.put("epochs", Integer.toString(fit.epochs()));
    settings.put("batchSize", Integer.toString(fit.batchSize()));
    settings.put("accumulate", Integer.toString(fit.accumulate()));
    settings.put("shuffle", Boolean.toString(fit.shuffle()));
    settings.put(
        "earlyStopping",
        fit.patience() == 0 ? "off" : fit.patience() + ", " + fit.minImprovement());
    settings.put("shardUpdater", Boolean.toString(plan.exchange().sharded()));
    settings.put("compression", fit.compression());
    return settings;
  }
}
