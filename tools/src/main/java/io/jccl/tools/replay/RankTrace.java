package io.jccl.tools.replay;

import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import io.jccl.spi.Launcher;
import io.jccl.tools.replay.Call.Message;
import io.jccl.tools.replay.Step.Form;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** What one rank of one communicator did. A bad line is an {@link IllegalArgumentException}. */
final class RankTrace {
  /** The calls that match those of one other list, turn by turn. */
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
  final List<Step> steps = new ArrayList<>();

  private final Map<Queue, List<Made>> queues = new HashMap<>();
  private final Map<String, Call> parsed = new HashMap<>();
  private long lines = 1;
  private int callsToCome;
  private @Nullable String ending;

  /** Takes the fields of the {@code join} line. */
  RankTrace(int rank, String process, Fields fields) {
    this.rank = rank;
    this.process = process;
    size = fields.integer("size", rank + 1, Layout.MOST_RANKS);
    server = fields.integer("server", 0, size - 1);
    superpod = fields.integer("superpod", 0, size - 1);
    parent = fields.find("parent");
    for (Setting<?> setting : SettingsTable.all()) {
      // Shared settings name no file and no interface, so a trace cannot make a replay touch one.
      if (setting.shared() && setting.acts() && !setting.equals(SettingsTable.NET)) {
        fields.find(setting.name()).ifPresent(text -> settings.put(setting.name(), text));
      }
    }
    Settings.of(settings, Launcher.NONE);
  }

  void read(long number, String text, Place place) {
    if (number != lines++) {
      throw new IllegalArgumentException(
          "expected line #%s of rank %s, but this is #%s; %s"
              .formatted(lines - 1, rank, number, "give each rank's log whole, once and in order"));
    }
    String name = StringUtils.substringBefore(text, ' ');
    String rest = StringUtils.substringAfter(text, ' ');
    if (callsToCome > 0) {
      callsToCome--;
      add(text, place);
      return;
    }
    switch (name) {
      case "await" -> {}
      case "close" -> end("it closed the communicator (%s)".formatted(place));
      case "abort" -> end("it aborted with %s (%s)".formatted(printable(rest), place));
      case "group", "async" -> {
        callsToCome = new Fields(rest).integer("calls", 0, Integer.MAX_VALUE);
        steps.add(new Step(name.equals("group") ? Form.GROUP : Form.ASYNC, new ArrayList<>()));
      }
      default -> {
        steps.add(new Step(Form.SINGLE, new ArrayList<>(1)));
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

  private void add(String text, Place place) {
    Call call = parsed.computeIfAbsent(text, this::parse);
    Step step = steps.get(steps.size() - 1);
    if (call instanceof Call.Split && step.form() != Form.SINGLE) {
      throw new IllegalArgumentException("a split cannot be in a group");
    }
    Queue key =
        call instanceof Message message
            ? new Queue(message.sends(), message.peer())
            : Queue.COLLECTIVES;
    List<Made> queue = queues.computeIfAbsent(key, unused -> new ArrayList<>());
    Made made = new Made(call, place, steps.size() - 1, queue.size());
    queue.add(made);
    step.calls().add(made);
  }

  private Call parse(String text) {
    Fields fields = new Fields(StringUtils.substringAfter(text, ' '));
    return Call.parse(StringUtils.substringBefore(text, ' '), fields, rank, size);
  }

  /** This rank's call that must match another rank's; null if it never made one. */
  @Nullable Made counterpartOf(Made theirs, int theirRank) {
    Queue key =
        theirs.call() instanceof Message message
            ? new Queue(!message.sends(), theirRank)
            : Queue.COLLECTIVES;
    List<Made> queue = queues.getOrDefault(key, List.of());
    return theirs.turn() < queue.size() ? queue.get(theirs.turn()) : null;
  }

  /** How the rank left the communicator; empty if its trace just ends. */
  Optional<String> ending() {
    return Optional.ofNullable(ending);
  }

  Optional<Made> lastCall() {
    return steps.stream().flatMap(step -> step.calls().stream()).reduce((one, next) -> next);
  }
}
