package io.jccl.tools.replay;

import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import io.jccl.spi.Launcher;
import io.jccl.tools.replay.Call.Message;
import io.jccl.tools.replay.ReplayStep.Form;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The calls that one rank made on one communicator. A bad line is an {@link
 * IllegalArgumentException}.
 */
final class RankTrace {
  /**
   * Names a list of calls that must match a peer's list one by one: the collectives, the sends to a
   * peer, or the receives from it.
   */
  private record Queue(boolean sends, int peer) {
    static final Queue COLLECTIVES = new Queue(false, -1);
  }

  final int rank;
  final int size;
  final int server;
  final int superpod;
  final String process;
  final Optional<String> parent;
  final Map<String, String> settings = new TreeMap<>();
  final List<ReplayStep> steps = new ArrayList<>();

  private final Map<Queue, List<TracedCall>> queues = new HashMap<>();
  private final Map<String, Call> parsed = new HashMap<>();
  private long lines = 1;
  private int callsLeftInGroup;
  private @Nullable String ending;

  /** Takes the fields of the {@code join} line. */
  RankTrace(int rank, String process, Fields fields) {
    this.rank = rank;
    this.process = process;
    size = fields.integer("size", rank + 1, Layout.MAX_RANKS);
    server = fields.integer("server", 0, size - 1);
    superpod = fields.integer("superpod", 0, size - 1);
    parent = fields.find("parent");
    for (Setting<?> setting : SettingsTable.all()) {
      // Only the settings that all ranks must agree on are taken from the trace. None of those
      // names a file or a network interface, so a trace cannot make a replay use one.
      if (setting.shared() && setting.hasEffect() && !setting.equals(SettingsTable.NET)) {
        fields.find(setting.name()).ifPresent(text -> settings.put(setting.name(), text));
      }
    }
    // This throws if a recorded value is bad.
    Settings.of(settings, Launcher.NONE);
  }

  void read(long number, String text, LogLine place) {
    if (number != lines++) {
      throw new IllegalArgumentException(
          "expected line #%s of rank %s, but this is #%s; %s"
              .formatted(lines - 1, rank, number, "give each rank's log whole, once and in order"));
    }
    String name = StringUtils.substringBefore(text, ' ');
    String rest = StringUtils.substringAfter(text, ' ');
    if (callsLeftInGroup > 0) {
      callsLeftInGroup--;
      add(text, place);
      return;
    }
    switch (name) {
      case "await" -> {}
      case "close" -> end("it closed the communicator (%s)".formatted(place));
      case "abort" -> end("it aborted with %s (%s)".formatted(printable(rest), place));
      case "group", "async" -> {
        callsLeftInGroup = new Fields(rest).integer("calls", 0, Integer.MAX_VALUE);
        steps.add(
            new ReplayStep(name.equals("group") ? Form.GROUP : Form.ASYNC, new ArrayList<>()));
      }
      default -> {
        steps.add(new ReplayStep(Form.SINGLE, new ArrayList<>(1)));
        add(text, place);
      }
    }
  }

  private static String printable(String text) {
    return StringUtils.abbreviate(text, 300).replaceAll("\\p{Cntrl}", "?");
  }

  private void end(String how) {
    ending = ending == null ? how : ending;
  }

  private void add(String text, LogLine place) {
    Call call = parsed.computeIfAbsent(text, this::parse);
    ReplayStep step = steps.get(steps.size() - 1);
    if (call instanceof Call.SplitCall && step.form() != Form.SINGLE) {
      throw new IllegalArgumentException("a split cannot be in a group");
    }
    Queue key =
        call instanceof Message message
            ? new Queue(message.sends(), message.peer())
            : Queue.COLLECTIVES;
    List<TracedCall> queue = queues.computeIfAbsent(key, unused -> new ArrayList<>());
    TracedCall traced = new TracedCall(call, place, steps.size() - 1, queue.size());
    queue.add(traced);
    step.calls().add(traced);
  }

  private Call parse(String text) {
    Fields fields = new Fields(StringUtils.substringAfter(text, ' '));
    return Call.parse(StringUtils.substringBefore(text, ' '), fields, rank, size);
  }

  /** Returns this rank's call that must match another rank's, or null if it never made one. */
  @Nullable TracedCall counterpartOf(TracedCall theirs, int theirRank) {
    Queue key =
        theirs.call() instanceof Message message
            ? new Queue(!message.sends(), theirRank)
            : Queue.COLLECTIVES;
    List<TracedCall> queue = queues.getOrDefault(key, List.of());
    return theirs.sequence() < queue.size() ? queue.get(theirs.sequence()) : null;
  }

  /** Says how the rank left the communicator, or nothing if its trace just ends. */
  Optional<String> ending() {
    return Optional.ofNullable(ending);
  }

  Optional<TracedCall> lastCall() {
    return steps.stream().flatMap(step -> step.calls().stream()).reduce((one, next) -> next);
  }
}
