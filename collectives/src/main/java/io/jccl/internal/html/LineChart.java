package io.jccl.internal.html;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A chart of lines over whole-numbered x, as SVG. Points that are not finite are left out. */
public final class LineChart {
  private static final int WIDTH = 560;
  private static final int HEIGHT = 300;
  private static final int LEFT = 60;
  private static final int RIGHT = WIDTH - 24;
  private static final int TOP = 12;
  private static final int BOTTOM = HEIGHT - 44;

  /** A line with at most this many points gets a mark on each. */
  private static final int MAX_MARKS = 60;

  public record ChartPoint(double x, double y) {}

  private record Line(String name, List<ChartPoint> points) {}

  /**
   * An axis from {@code first * step} to {@code last * step}. The step is 1, 2 or 5 times a power
   * of ten.
   */
  private record Axis(double step, long first, long last) {
    static Axis over(DoubleSummaryStatistics values, double leastStep) {
      double span = values.getMax() - values.getMin();
      double rough = Math.max(leastStep, Math.max(span, Math.abs(values.getMax()) / 100) / 6);
      double power = Math.pow(10, Math.floor(Math.log10(rough)));
      double step =
          power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
      long first = (long) Math.floor(values.getMin() / step);
      return new Axis(step, first, Math.max(first + 1, (long) Math.ceil(values.getMax() / step)));
    }

    double place(double value, int from, int to) {
      return from + (value / step - first) / (last - first) * (to - from);
    }

    Stream<Double> ticks() {
      return Stream.iterate(first, i -> i <= last, i -> i + 1).map(i -> i * step);
    }
  }

  private final String title;
  private final String unitOfX;
  private final List<Line> lines = new ArrayList<>();

  public LineChart(String title, String unitOfX) {
    this.title = title;
    this.unitOfX = unitOfX;
  }

  public LineChart add(String name, Stream<ChartPoint> points) {
    List<ChartPoint> finite = points.filter(point -> Double.isFinite(point.y())).toList();
    if (!finite.isEmpty()) {
      lines.add(new Line(name, finite));
    }
    return this;
  }

  /** Returns the chart, or empty markup if it has no point. */
  public Html toHtml() {
    if (lines.isEmpty()) {
      return Html.of("");
    }
    Axis x = Axis.over(range(ChartPoint::x), 1);
    Axis y = Axis.over(range(ChartPoint::y), 1e-12);
    return Html.of(
        """
        <figure><figcaption>%s</figcaption>%s
        <svg viewBox="0 0 %d %d" role="img" aria-label="%s">%s%s
        <text x="%d" y="%d" text-anchor="middle">%s</text>%s</svg></figure>""",
        title,
        Html.legend(lines.stream().map(Line::name).toList()),
        WIDTH,
        HEIGHT,
        title,
        Html.join(y.ticks().map(tick -> gridLine(y.place(tick, BOTTOM, TOP), tick))),
        Html.join(x.ticks().map(tick -> tickOfX(x.place(tick, LEFT, RIGHT), tick))),
        (LEFT + RIGHT) / 2,
        HEIGHT - 6,
        unitOfX,
        Html.join(IntStream.range(0, lines.size()).mapToObj(i -> draw(i, x, y))));
  }

  private DoubleSummaryStatistics range(ToDoubleFunction<ChartPoint> coordinate) {
    return lines.stream()
        .flatMap(line -> line.points().stream())
        .mapToDouble(coordinate)
        .summaryStatistics();
  }

  private static Html gridLine(double y, double value) {
    return Html.of(
        "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>",
        LEFT, y, RIGHT, LEFT - 8, y + 4, figure(value));
  }

  private static Html tickOfX(double x, double value) {
    return Html.of(
        "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%,.0f</text>", x, BOTTOM + 18, value);
  }

  private Html draw(int colour, Axis x, Axis y) {
    Line line = lines.get(colour);
    List<String> corners = new ArrayList<>();
    List<Html> marks = new ArrayList<>();
    for (ChartPoint point : line.points()) {
      double across = x.place(point.x(), LEFT, RIGHT);
      double down = y.place(point.y(), BOTTOM, TOP);
      corners.add(String.format(Locale.ROOT, "%.1f,%.1f", across, down));
      if (line.points().size() <= MAX_MARKS) {
        marks.add(
            Html.of(
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\"><title>%s %.0f: %s</title></circle>",
                across, down, unitOfX, point.x(), figure(point.y())));
      }
    }
    return Html.of(
        "<g class=\"c%d\"><polyline points=\"%s\"/>%s</g>",
        colour, String.join(" ", corners), Html.join(marks.stream()));
  }

  /** Formats a number with four significant digits at most. */
  public static String figure(double value) {
    if (!Double.isFinite(value)) {
      return String.valueOf(value);
    }
    BigDecimal rounded = BigDecimal.valueOf(value).round(new MathContext(4)).stripTrailingZeros();
    String plain = rounded.toPlainString();
    return plain.length() <= 8 ? plain : rounded.toString();
  }
}
