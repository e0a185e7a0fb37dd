package io.jccl.tools;

import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Spelling;
import io.jccl.internal.settings.ValueType;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.AlgorithmSelector;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.CollNetRules;
import io.jccl.internal.tuner.CostParameters;
import io.jccl.internal.tuner.Estimate;
import io.jccl.internal.tuner.FoldLimit;
import io.jccl.internal.tuner.LinkCost;
import io.jccl.internal.tuner.NominalCosts;
import io.jccl.internal.tuner.Tuner;
import io.jccl.spi.Launcher;
import io.jccl.tools.common.RanksOption;
import io.jccl.tools.common.Subcommand;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code jccl explain}: asks the tuner about one call on a layout, without starting any rank. */
@Command(
    name = "explain",
    description = "Shows which algorithms a call would take, and what each candidate would cost.",
    footer = "%nStarts no rank. The settings that choose algorithms act as in a real run.",
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ExplainCommand extends Subcommand implements Runnable {
  private static final String POINT_TO_POINT = "sendrecv";
  private static final String NUMBER = "[0-9]{1,9}(\\.[0-9]{1,9})?";

  @Parameters(
      index = "0",
      paramLabel = "OP",
      description =
          "allreduce, reducescatter, allgather, broadcast, reduce, scatter, gather, alltoall,"
              + " or a V form such as allgatherv.")
  private String operatorName;

  @Parameters(
      index = "1",
      paramLabel = "BYTES",
      description = "The larger of a rank's two buffers, such as 64K or 1G.")
  private String size;

  @ArgGroup(multiplicity = "1")
  private RanksOption ranks;

  @Option(
      names = "--level0",
      paramLabel = "US,GBITS",
      description = "Latency in microseconds and rate in Gbit/s inside a server.")
  private @Nullable String level0;

  @Option(names = "--level1", paramLabel = "US,GBITS", description = "The same between servers.")
  private @Nullable String level1;

  @Option(names = "--level2", paramLabel = "US,GBITS", description = "The same between superpods.")
  private @Nullable String level2;

  @Option(
      names = "--collnet",
      paramLabel = "US,GBITS",
      description = "The same from a server to a network that reduces. Unset: as between servers.")
  private @Nullable String collNet;

  @Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A setting, by its name or its Spark key.")
  private Map<String, String> options = new LinkedHashMap<>();

  @Override
  public void run() {
    Operator operator = operator();
    long bytes = bytes();
    Layout layout = ranks.layout(this);
    CostParameters links =
        new CostParameters(
            link("--level0", level0, CostParameters.DEFAULT.insideServer()),
            link("--level1", level1, CostParameters.DEFAULT.betweenServers()),
            link("--level2", level2, CostParameters.DEFAULT.betweenSuperpods()),
            CostParameters.DEFAULT.reduceNanosPerByte());
    CostParameters given = links.reducingIn(link("--collnet", collNet, links.betweenServers()));
    Settings settings = Settings.resolve(options, Launcher.NONE);
    CostParameters figures = Tuner.pricedWith(given, settings);
    Tuner tuner = new Tuner(layout, figures, settings);
    List<Estimate> estimates = tuner.estimates(operator, bytes);
    CostParameters nominal = NominalCosts.of(figures, settings);
    Choice choice =
        new AlgorithmSelector(layout, figures, nominal, settings)
            .choose(operator, bytes, FoldLimit.ANY)
            .choice();

    List<String> ignoredFigures =
        figures.equals(given)
            ? List.of()
            : List.of(
                (settings.get(SettingsTable.MEASURE_LINKS)
                        ? "HCCL_DETERMINISTIC"
                        : "JCCL_MEASURE_LINKS=0")
                    + " prices with the default link figures, not those given");
    Stream.of(settings.warnings(), tuner.warnings(), ignoredFigures, choice.notes())
        .flatMap(List::stream)
        .forEach(this::warn);

    PrintWriter out = out();
    for (int level = 0; level < choice.algorithms().size(); level++) {
      if (!choice.algorithms().get(level).isEmpty()) {
        out.println("level" + level + ": " + choice.algorithms().get(level));
      }
    }
    out.println();
    out.println("%s of %s bytes on layout %s".formatted(operator, bytes, layout));
    printLinks(out, layout, figures);
    if (estimates.stream().anyMatch(estimate -> estimate.choice().usesCollNet())) {
      out.println("Links to a plugin's CollNet: " + describe(figures.inNetwork().orElseThrow()));
    } else if (collNet != null || settings.get(SettingsTable.COLLNET_ENABLE)) {
      out.println(
          "CollNet is off: "
              + CollNetRules.obstacle(layout, settings).orElse("it serves only AllReduce"));
    }
    if (!choice.describe().equals(estimates.get(0).choice().describe())) {
      out.println("A reduction is chosen by its links' classes, so it takes " + choice.describe());
    }
    out.println();
    printTable(out, estimates);
    out.flush();
  }

  private static void printLinks(PrintWriter out, Layout layout, CostParameters figures) {
    if (layout.ranks() > layout.serverCount()) {
      out.println("Links inside a server: " + describe(figures.insideServer()));
    }
    if (layout.serverCount() > layout.superpodCount()) {
      out.println("Links between servers: " + describe(figures.betweenServers()));
    }
    if (layout.superpodCount() > 1) {
      out.println("Links between superpods: " + describe(figures.betweenSuperpods()));
    }
  }

  private static String describe(LinkCost link) {
    return "%s us, %s Gbit/s"
        .formatted(
            fourDigits(link.latencyNanos() / 1000), fourDigits(Byte.SIZE / link.nanosPerByte()));
  }

  private static String fourDigits(double value) {
    return new BigDecimal(value, new MathContext(4)).stripTrailingZeros().toPlainString();
  }

  private static void printTable(PrintWriter out, List<Estimate> estimates) {
    String row = "%14s %6s %14s %14s  %s%n";
    out.printf(row, "time (us)", "steps", "bytes/rank", "bytes/server", "candidate");
    for (Estimate estimate : estimates) {
      out.printf(
          row,
          String.format(Locale.ROOT, "%.1f", estimate.nanos() / 1000),
          estimate.steps(),
          estimate.rankBytes(),
          estimate.networkBytes(),
          estimate.choice().describe());
    }
  }

  private Operator operator() {
    if (operatorName.equalsIgnoreCase(POINT_TO_POINT)) {
      throw usage(
          "%s has no algorithm to explain: each message goes straight to its peer", POINT_TO_POINT);
    }
    List<String> names =
        Arrays.stream(Operator.values()).map(op -> op.toString().toLowerCase(Locale.ROOT)).toList();
    int index = names.indexOf(operatorName.toLowerCase(Locale.ROOT));
    if (index < 0) {
      throw usage(
          "Unknown operator %s; the nearest is %s",
          Settings.quote(operatorName), Spelling.nearest(operatorName, names));
    }
    return Operator.values()[index];
  }

  private long bytes() {
    ValueType<Long> sizes = ValueType.bytes(0, 1L << 48);
    try {
      return sizes.parser().apply(size);
    } catch (IllegalArgumentException e) {
      throw usage("Bad size %s. Expected %s.", Settings.quote(size), sizes.accepted());
    }
  }

  private LinkCost link(String option, @Nullable String text, LinkCost unset) {
    if (text == null) {
      return unset;
    }
    String[] numbers = text.split(",", -1);
    if (!text.matches(NUMBER + "," + NUMBER) || Double.parseDouble(numbers[1]) == 0) {
      throw usage(
          "Bad value %s for %s. Expected microseconds and Gbit/s, such as 25,10.",
          Settings.quote(text), option);
    }
    double latencyNanos = 1000 * Double.parseDouble(numbers[0]);
    return new LinkCost(
        latencyNanos,
        Math.min(latencyNanos, unset.messageNanos()),
        Byte.SIZE / Double.parseDouble(numbers[1]));
  }
}
