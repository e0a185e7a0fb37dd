package io.jccl.tools.topo;

import io.jccl.internal.topology.CpuMasks;
import io.jccl.internal.topology.Device;
import io.jccl.internal.topology.Device.Kind;
import io.jccl.internal.topology.DevicePath;
import io.jccl.internal.topology.Topology;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.StringEscapeUtils;

/**
 * Draws a topology as SVG. The PCI tree grows from the NUMA nodes on the left, with a row for each
 * leaf, so that labels never overlap. Links between CPUs run left of it, and NVLinks right.
 */
final class TopologySvg {
  private static final int MARGIN = 24;
  private static final int TOP = 72;
  private static final int LEFT = 100;
  private static final int BOX_WIDTH = 150;
  private static final int BOX_HEIGHT = 38;
  private static final int COLUMN = BOX_WIDTH + 70;
  private static final int ROW = BOX_HEIGHT + 8;
  private static final int GAP_BETWEEN_NODES = 16;
  private static final int MIN_WIDTH = 640;
  private static final int MAX_LABEL_CHARS = 21;
  private static final int MAX_TITLE_CHARS = 56;
  private static final int MAX_BULGE = 420;

  private static final String STYLE =
      """
      text { font: 11px sans-serif; fill: #475569 }
      .title { font-size: 16px; font-weight: bold; fill: #0f172a }
      .name { font-size: 12px; font-weight: bold; fill: #0f172a }
      .name, .detail, .width { text-anchor: middle }
      path { fill: none; stroke: #94a3b8; stroke-width: 1.5 }
      path.NVL { stroke: #16a34a } text.NVL { fill: #15803d }
      path.C2C { stroke: #16a34a } text.C2C { fill: #15803d }
      path.SYS { stroke: #2563eb } text.SYS { fill: #1d4ed8 }
      .CPU { fill: #dbeafe; stroke: #2563eb }
      .SWITCH { fill: #f1f5f9; stroke: #94a3b8 }
      .GPU, .NVSWITCH { fill: #dcfce7; stroke: #16a34a }
      .CARD, .NIC { fill: #ffedd5; stroke: #ea580c }
      """;

  /** The point by which a box is placed, which is the middle of its left edge. */
  private record Anchor(int x, int y) {
    int right() {
      return x + BOX_WIDTH;
    }
  }

  private final Topology topology;
  private final Map<Device, Anchor> anchors = new LinkedHashMap<>();
  private final StringBuilder lines = new StringBuilder();
  private final StringBuilder labels = new StringBuilder();
  private final int leafColumn;
  private int bottom = TOP;
  private int right;

  private TopologySvg(Topology topology) {
    this.topology = topology;
    leafColumn = topology.all(Kind.CPU).stream().mapToInt(TopologySvg::height).max().orElse(0);
    right = LEFT + leafColumn * COLUMN + BOX_WIDTH;
  }

  static String of(Topology topology, String title) {
    return new TopologySvg(topology).draw(title);
  }

  private static int height(Device device) {
    return device.children().stream().mapToInt(child -> 1 + height(child)).max().orElse(0);
  }

  private String draw(String title) {
    List<Device> cpus = topology.all(Kind.CPU);
    for (Device cpu : cpus) {
      place(cpu, 0);
      bottom += GAP_BETWEEN_NODES;
    }
    for (int i = 1; i < cpus.size(); i++) {
      joinCpus(cpus.get(i - 1), cpus.get(i));
    }
    List<Device> gpus = topology.all(Kind.GPU);
    for (int i = 0; i < gpus.size(); i++) {
      for (Device other : gpus.subList(i + 1, gpus.size())) {
        joinGpus(gpus.get(i), other);
      }
    }
    topology.all(Kind.NVSWITCH).forEach(this::addNvSwitch);
    text(MARGIN, 32, "title", title, MAX_TITLE_CHARS);
    String key =
        "Links in GB/s. Grey: PCI and ports. Green: NVLink, C2C. Blue: between NUMA nodes.";
    text(MARGIN, 52, "key", key, key.length());
    int width = Math.max(MIN_WIDTH, right + MARGIN);
    return format(
        """
        <svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %1$d %2$d">
        <style>
        %s</style>
        <rect width="100%%" height="100%%" fill="white"/>
        %s%s</svg>
        """,
        width, bottom, STYLE, lines, labels);
  }

  /**
   * Draws a device and all below it. GPUs stand in the last column, so that no box hides their
   * NVLinks.
   */
  private Anchor place(Device device, int depth) {
    List<Device> children = device.children();
    List<Anchor> below = children.stream().map(child -> place(child, depth + 1)).toList();
    int y = bottom + BOX_HEIGHT / 2;
    if (below.isEmpty()) {
      bottom += ROW;
    } else {
      y = (below.get(0).y() + below.get(below.size() - 1).y()) / 2;
    }
    boolean isEnd = device.kind() == Kind.GPU || device.kind() == Kind.NIC;
    Anchor anchor = new Anchor(LEFT + (isEnd ? leafColumn : depth) * COLUMN, y);
    for (int i = 0; i < children.size(); i++) {
      Anchor end = below.get(i);
      DevicePath link = link(device, children.get(i));
      line(link, "M%d %dh18V%dH%d", anchor.right(), anchor.y(), end.y(), end.x());
      bandwidthLabel(link, end.x() - 24, end.y() - 4);
    }
    anchors.put(device, anchor);
    box(device, anchor.x(), y, BOX_HEIGHT);
    return anchor;
  }

  /** All NUMA nodes are joined; the picture shows the links between neighbours. */
  private void joinCpus(Device upper, Device lower) {
    int from = anchor(upper).y() + 8;
    int to = anchor(lower).y() - 8;
    DevicePath link = link(upper, lower);
    line(link, "M%d %dh-30V%dh30", LEFT, from, to);
    bandwidthLabel(link, LEFT - 46, (from + to) / 2 + 4);
  }

  private void joinGpus(Device gpu, Device other) {
    DevicePath link = gpu.links().get(other);
    if (link == null) {
      return;
    }
    int x = anchor(gpu).right();
    int from = anchor(gpu).y();
    int to = anchor(other).y();
    int bulge = 8 + MAX_BULGE * Math.abs(to - from) / bottom;
    int half = Math.abs(to - from) / 2;
    line(
        link,
        "M%d %dA%d %d 0 0 1 %d %d",
        x,
        Math.min(from, to),
        bulge,
        half,
        x,
        Math.max(from, to));
    // Arcs cross, so each label sits on its own arc, on a patch that hides the others.
    labels.append(
        format(
            "<rect x=\"%d\" y=\"%d\" width=\"24\" height=\"14\" fill=\"white\"/>\n",
            x + bulge - 12, (from + to) / 2 - 7));
    bandwidthLabel(link, x + bulge, (from + to) / 2 + 4);
    right = Math.max(right, x + bulge + MARGIN);
  }

  /** Draws the NVSwitch as a bar as tall as the GPUs' rows, so that each link to it is straight. */
  private void addNvSwitch(Device nvSwitch) {
    int x = right + COLUMN - BOX_WIDTH;
    var rows =
        nvSwitch.links().keySet().stream().mapToInt(gpu -> anchor(gpu).y()).summaryStatistics();
    nvSwitch
        .links()
        .forEach(
            (gpu, link) -> {
              line(link, "M%d %dH%d", anchor(gpu).right(), anchor(gpu).y(), x);
              bandwidthLabel(link, x - 24, anchor(gpu).y() - 4);
            });
    int span = rows.getMax() - rows.getMin();
    box(nvSwitch, x, rows.getMin() + span / 2, span + BOX_HEIGHT);
    right = x + BOX_WIDTH;
  }

  private void box(Device device, int x, int middle, int height) {
    labels.append(
        format(
            "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\"/>\n",
            device.kind(), x, middle - height / 2, BOX_WIDTH, height));
    String name =
        switch (device.kind()) {
          case SWITCH -> device.children().isEmpty() ? "PCI device" : "PCI switch";
          case CARD -> "Network card";
          case CPU, GPU, NIC, NVSWITCH -> device.name();
        };
    String detail = device.netName().isEmpty() ? device.busId() : device.netName();
    if (!device.cores().isEmpty()) {
      detail = "cores " + CpuMasks.formatList(device.cores());
    }
    int centre = x + BOX_WIDTH / 2;
    text(centre, middle + (detail.isEmpty() ? 4 : -3), "name", name, MAX_LABEL_CHARS);
    text(centre, middle + 12, "detail", detail, MAX_LABEL_CHARS);
  }

  private void line(DevicePath link, String path, Object... coordinates) {
    lines.append(format("<path class=\"%s\" d=\"%s\"/>\n", link.type(), format(path, coordinates)));
  }

  private void bandwidthLabel(DevicePath link, int x, int y) {
    text(x, y, "width " + link.type(), link.bandwidthText(), MAX_LABEL_CHARS);
  }

  /** Adds a label. All text from a topology file goes through here, and is escaped. */
  private void text(int x, int y, String style, String words, int maxChars) {
    String escaped = StringEscapeUtils.escapeXml10(StringUtils.abbreviate(words, maxChars));
    labels.append(format("<text class=\"%s\" x=\"%d\" y=\"%d\">%s</text>\n", style, x, y, escaped));
  }

  private Anchor anchor(Device device) {
    return Objects.requireNonNull(anchors.get(device));
  }

  private static DevicePath link(Device one, Device other) {
    return Objects.requireNonNull(one.links().get(other));
  }

  /** Formats in the root locale, since SVG needs ASCII digits and some locales have others. */
  private static String format(String template, Object... values) {
    return String.format(Locale.ROOT, template, values);
  }
}
