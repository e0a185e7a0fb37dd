package io.jccl.training.internal.report;

import static io.jccl.internal.html.LineChart.figure;

import io.jccl.internal.html.Html;
import io.jccl.internal.html.LineChart;
import io.jccl.internal.html.LineChart.ChartPoint;
import io.jccl.training.internal.report.FitDescription.LayerRow;
import io.jccl.training.internal.report.FitSummary.RankSummary;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.commons.lang3.time.DurationFormatUtils;

/** Renders the summary of a fit as one page that has no script and fetches nothing. */
record HtmlReport(FitSummary summary) {
  private static final int MAX_NAMES = 100;
  private static final DateTimeFormatter DATE =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss 'UTC'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);
  private static final List<String> PHASES =
      List.of("Input", "Compute", "Communication", "Checkpoints");

  String page() {
    Html content =
        Html.of(
            """
            <h1>Training report</h1>
            <p class="faint">Began %s<br>%s</p>
            <dl class="tiles">%s</dl>
            %s
            <div class="charts">%s</div>
            <h2>Where each rank's time went</h2>%s
            <h2>Network</h2>%s
            <h2>Settings</h2>%s
            <h2>Data</h2><dl class="names">%s%s%s</dl>
            <h2>Epochs</h2>%s""",
            DATE.format(summary.description().began()),
            summary.connection(),
            Html.join(tiles()),
            Html.join(
                notices().map(text -> Html.of("<p class=\"notice\">%s</p>", Html.lines(text)))),
            Html.join(charts().map(LineChart::toHtml)),
            ranks(),
            network(),
            settings(),
            names("Label", List.of(summary.names().label())),
            names("Classes", summary.names().classes()),
            names("Features (" + summary.features() + " values)", summary.names().features()),
            epochs());
    try {
      return IOUtils.resourceToString(
              "io/jccl/training/internal/report/report.html",
              StandardCharsets.UTF_8,
              getClass().getClassLoader())
          .replace("<!-- content -->", content.toString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The figures are those of the epoch whose weights the network holds. */
  private Stream<Html> tiles() {
    List<Html> tiles = new ArrayList<>();
    for (EpochSummary epoch : summary.epochs()) {
      if (epoch.number() == summary.bestEpoch()) {
        metrics()
            .forEach(
                metric -> tiles.add(tile("Validation " + metric, figure(valueOf(epoch, metric)))));
        tiles.add(tile("Training loss", figure(epoch.loss())));
      }
    }
    tiles.add(tile("Epochs", summary.epochs().size()));
    tiles.add(tile("Ranks", summary.ranks().size()));
    tiles.add(tile("Time", time(summary.seconds())));
    return tiles.stream();
  }

  private static Html tile(String name, Object value) {
    return Html.of("<div><dt>%s</dt><dd>%s</dd></div>", name, value);
  }

  private Stream<String> notices() {
    List<String> notices = new ArrayList<>();
    if (summary.stoppedEarly()) {
      notices.add("Stopped early. The network is that of epoch " + summary.bestEpoch() + ".");
    }
    if (summary.resumedFromStep() > 0) {
      notices.add("Resumed at step " + summary.resumedFromStep() + ".");
    }
    if (summary.restarts() > 0) {
      notices.add("Restarts after a lost executor: " + summary.restarts() + ".");
    }
    summary.rankChanges().forEach(change -> notices.add(change.toString()));
    if (summary.skippedSteps() > 0) {
      notices.add(
          "Steps skipped for a gradient that was not finite: " + summary.skippedSteps() + ".");
    }
    return Stream.concat(notices.stream(), summary.warnings().stream());
  }

  private List<String> metrics() {
    return summary.epochs().stream()
        .flatMap(epoch -> epoch.validation().keySet().stream())
        .distinct()
        .sorted()
        .toList();
  }

  private static double valueOf(EpochSummary epoch, String metric) {
    return epoch.validation().getOrDefault(metric, Double.NaN);
  }

  private Stream<LineChart> charts() {
    List<EpochSummary> epochs = summary.epochs();
    LineChart loss =
        new LineChart("Loss", "step")
            .add("Steps", summary.lossCurve().stream().map(p -> new ChartPoint(p.step(), p.loss())))
            .add("Epoch's mean", epochs.stream().map(e -> new ChartPoint(e.lastStep(), e.loss())))
            .add(
                "Validation",
                epochs.stream()
                    .map(e -> new ChartPoint(e.lastStep(), valueOf(e, EpochSummary.LOSS))));
    var others = new LineChart("Validation", "epoch");
    metrics().stream()
        .filter(metric -> !metric.equals(EpochSummary.LOSS))
        .forEach(
            metric ->
                others.add(
                    metric,
                    epochs.stream().map(e -> new ChartPoint(e.number(), valueOf(e, metric)))));
    return Stream.of(loss, others);
  }

  private Html ranks() {
    double longest =
        summary.ranks().stream()
            .mapToDouble(rank -> DoubleStream.of(phasesOf(rank)).sum())
            .max()
            .orElse(0);
    List<String> headings =
        new ArrayList<>(List.of("Rank", "Host", "Executor", "Rows", "Spilled", ""));
    headings.addAll(PHASES);
    return Html.of(
        "%s%s<p class=\"faint\">Communication includes waiting for slower ranks.</p>",
        Html.legend(PHASES),
        Html.table(headings, summary.ranks().stream().map(rank -> rowOf(rank, longest))));
  }

  private static List<?> rowOf(RankSummary rank, double longestSeconds) {
    double[] phases = phasesOf(rank);
    Stream<Html> parts =
        IntStream.range(0, phases.length)
            .mapToObj(
                i ->
                    Html.of(
                        "<i class=\"c%d\" style=\"flex-grow: %.4f\" title=\"%s\"></i>",
                        i, phases[i] / longestSeconds, PHASES.get(i)));
    List<Object> cells =
        new ArrayList<>(
            List.of(
                rank.rank(),
                rank.host(),
                rank.executor(),
                Html.of("%,d", rank.rows()),
                FileUtils.byteCountToDisplaySize(rank.spilledBytes()),
                Html.of("<div class=\"bar\">%s</div>", Html.join(parts))));
    DoubleStream.of(phases).forEach(phase -> cells.add(time(phase)));
    return cells;
  }

  private static double[] phasesOf(RankSummary rank) {
    return new double[] {
      rank.inputSeconds(),
      rank.computeSeconds(),
      rank.communicationSeconds(),
      rank.checkpointSeconds()
    };
  }

  private Html network() {
    List<LayerRow> layers = summary.description().model().layers();
    return Html.of(
        "<p class=\"faint\">%s</p>%s",
        summary.description().model().kind(),
        Html.table(
            List.of("Layer", "Type", "Weights", "Updater"),
            layers.stream()
                .map(
                    layer ->
                        List.of(
                            layer.name(),
                            layer.type(),
                            Html.of("%,d", layer.weights()),
                            layer.updater()))));
  }

  private Html settings() {
    Map<String, String> settings = summary.description().settings();
    return Html.table(List.copyOf(settings.keySet()), Stream.of(List.copyOf(settings.values())));
  }

  /**
   * Lists names under a heading. Each is in a {@code bdi} element, so that a name in a
   * right-to-left script cannot reorder its neighbours.
   */
  private static Html names(String heading, List<String> names) {
    if (names.isEmpty()) {
      return Html.of("");
    }
    return Html.of(
        "<dt>%s</dt><dd>%s%s</dd>",
        heading,
        Html.join(names.stream().limit(MAX_NAMES).map(name -> Html.of("<bdi>%s</bdi>", name))),
        names.size() > MAX_NAMES ? " and " + (names.size() - MAX_NAMES) + " more" : "");
  }

  private Html epochs() {
    List<String> metrics = metrics();
    List<String> headings = new ArrayList<>(List.of("Epoch", "Last step", "Rows", "Training loss"));
    metrics.forEach(metric -> headings.add("Validation " + metric));
    return Html.table(
        headings,
        summary.epochs().stream()
            .map(
                epoch -> {
                  List<Object> cells =
                      new ArrayList<>(
                          List.of(
                              epoch.number(),
                              Html.of("%,d", epoch.lastStep()),
                              Html.of("%,d", epoch.rows()),
                              figure(epoch.loss())));
                  metrics.forEach(metric -> cells.add(figure(valueOf(epoch, metric))));
                  return cells;
                }));
  }

  private static String time(double seconds) {
    return seconds < 100
        ? String.format(Locale.ROOT, "%.2f s", seconds)
        : DurationFormatUtils.formatDuration((long) (seconds * 1000), "H:mm:ss");
  }
}
