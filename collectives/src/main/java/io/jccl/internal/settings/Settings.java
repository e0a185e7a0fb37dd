package io.jccl.internal.settings;

import io.jccl.spi.Launcher;
import io.jccl.spi.TransportContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** The value of every setting for one communicator, with where each came from. Immutable. */
public final class Settings {

  /** Begins the name of a transport's own setting, which no table lists. */
  public static final String TRANSPORT_PREFIX = "JCCL_TRANSPORT_";

  private static final int MAX_UNKNOWN_NAMES = 20;
  private static final String DEFAULT_ORIGIN = "default";
  private static final String OPTION_ORIGIN = "option";
  private static final Path SYSTEM_FILE = Path.of("/etc/mccl.conf");
  private static final Map<String, Setting<?>> BY_NAME =
      SettingsTable.all().stream().collect(Collectors.toMap(Setting::name, Function.identity()));

  /**
   * These names are ignored without a warning. Moore Threads' training scripts set them, but no
   * manual says what they mean.
   */
  private static final Set<String> TOLERATED = Set.of("MCCL_PROTOS", "MCCL_ALGOS");

  /**
   * A setting's value in force.
   *
   * @param given false if the value is the default because no source has one, or because the
   *     highest source has a blank one
   */
  private record Value(Object parsed, String text, String origin, boolean given) {}

  private static final Value UNSET = new Value(Optional.empty(), "", DEFAULT_ORIGIN, false);

  private static final Map<String, Value> DEFAULTS = parseDefaults();

  private final Map<String, Value> values = new HashMap<>();
  private final List<String> warnings = new ArrayList<>();

  /**
   * Whether HCCL_ALGO was given as an option that names only some operators, so that the next
   * source which has it supplies the others.
   */
  private boolean algoFallsThrough;

  private int unknownNames;

  private Settings() {}

  /**
   * Reads all sources. In falling precedence they are: options, the launcher's, the environment,
   * {@code MCCL_CONF_FILE}, {@code /etc/mccl.conf}, defaults.
   *
   * @throws BadSettingException if a value in force or a conf file is bad
   */
  public static Settings resolve(Map<String, String> options, Launcher launcher) {
    return resolve(options, launcher, System.getenv(), SYSTEM_FILE);
  }

  static Settings resolve(
      Map<String, String> options,
      Launcher launcher,
      Map<String, String> environment,
      Path systemFile) {
    Settings settings = given(options, launcher);
    settings.addSource(
        Assignment.allOf(environment, "environment").stream()
            .filter(variable -> variable.hasOurPrefix() && variable.key().equals(variable.name()))
            .toList());
    Value confFile = settings.values.get(SettingsTable.CONF_FILE.name());
    if (confFile != null && !confFile.text().isEmpty()) {
      settings.addFile(confFile.text());
    }
    if (Files.exists(systemFile)) {
      settings.addFile(systemFile.toString());
    }
    return settings.withDefaults();
  }

  /**
   * Like {@link #resolve}, but without this process's environment and files: for a driver that
   * checks what it is about to send to other machines.
   */
  public static Settings of(Map<String, String> options, Launcher launcher) {
    return given(options, launcher).withDefaults();
  }

  private static Settings given(Map<String, String> options, Launcher launcher) {
    Settings settings = new Settings();
    settings.addSource(Assignment.allOf(options, OPTION_ORIGIN));
    settings.algoFallsThrough =
        settings.values.containsKey(SettingsTable.HCCL_ALGO.name())
            && !settings.get(SettingsTable.HCCL_ALGO).namesEveryOperator();
    settings.addSource(Assignment.allOf(launcher.settings(), launcher.settingsOrigin()));
    List<Assignment> defaults = Assignment.allOf(launcher.defaults(), launcher.settingsOrigin());
    // A blank asks for the default, so it must not hide the launcher's.
    for (Assignment each : defaults) {
      settings.values.computeIfPresent(each.name(), (name, value) -> value.given() ? value : null);
    }
    settings.addSource(defaults);
    return settings;
  }

  /** Parses the defaults, which every communicator would otherwise do several times. */
  private static Map<String, Value> parseDefaults() {
    var defaults = new Settings();
    defaults.addSource(
        SettingsTable.all().stream()
            .map(setting -> new Assignment(setting.name(), "", DEFAULT_ORIGIN))
            .toList());
    return Map.copyOf(defaults.values);
  }

  private Settings withDefaults() {
    DEFAULTS.forEach(values::putIfAbsent);
    warnings.addAll(get(SettingsTable.HCCL_ALGO).warnings());
    for (Setting<?> setting : SettingsTable.all()) {
      if (!text(setting).isEmpty()) {
        setting.type().caution().apply(text(setting)).ifPresent(remark -> warn(setting, remark));
      }
    }
    int maxChannels = get(SettingsTable.MAX_NCHANNELS).orElse(Integer.MAX_VALUE);
    if (get(SettingsTable.MIN_NCHANNELS).orElse(0) > maxChannels) {
      warn(
          SettingsTable.MIN_NCHANNELS,
          "is above %s, which wins".formatted(describe(SettingsTable.MAX_NCHANNELS)));
    }
    return this;
  }

  /** Returns a row of the table, a setting of free text for a transport's own name, or null. */
  public static @Nullable Setting<?> find(String name) {
    return name.startsWith(TRANSPORT_PREFIX)
        ? new Setting<>(name, ValueType.text("a text", 4096).optional(), "", "", Set.of())
        : BY_NAME.get(name);
  }

  /**
   * Returns the names of the settings that {@linkplain #isGiven are given}, in alphabetical order.
   */
  public List<String> givenNames() {
    return values.entrySet().stream()
        .filter(entry -> entry.getValue().given())
        .map(Map.Entry::getKey)
        .sorted()
        .toList();
  }

  private void warn(Setting<?> setting, String remark) {
    warnings.add(describe(setting) + " " + remark);
  }

  /** The name, the value and its origin, for a message. */
  public String describe(Setting<?> setting) {
    return describe(setting, text(setting), origin(setting));
  }

  private static String describe(Setting<?> setting, String text, String origin) {
    return "%s=%s (from %s)".formatted(setting, quote(text), origin);
  }

  private void addFile(String file) {
    List<Assignment> assignments = new ArrayList<>();
    for (Assignment assignment : ConfFile.read(file)) {
      if (assignment.name().equals(SettingsTable.CONF_FILE.name())) {
        warnings.add(assignment.place() + ": a conf file cannot name another; it is ignored");
      } else {
        assignments.add(assignment);
      }
    }
    addSource(assignments);
  }

  /** Sources are added in falling precedence, so a name that already has a value keeps it. */
  private void addSource(List<Assignment> source) {
    Map<String, Assignment> seen = new HashMap<>();
    for (Assignment assignment : source) {
      Setting<?> setting = find(assignment.name());
      Assignment first = seen.putIfAbsent(assignment.name(), assignment);
      if (TOLERATED.contains(assignment.name())) {
        continue;
      }
      if (setting == null) {
        warnUnknown(assignment);
      } else if (first != null) {
        warnings.add(
            "%s is given twice; the value from %s wins over the one from %s"
                .formatted(setting, first.place(), assignment.place()));
      } else if (!values.containsKey(setting.name())) {
        values.put(setting.name(), parse(setting, assignment));
      } else if (algoFallsThrough && setting.equals(SettingsTable.HCCL_ALGO)) {
        values.put(setting.name(), algoOptionOver(parse(setting, assignment)));
        algoFallsThrough = false;
      }
    }
  }

  private Value algoOptionOver(Value lower) {
    Value option = valueOf(SettingsTable.HCCL_ALGO);
    if (!option.given() || !lower.given()) {
      return option.given() ? option : lower;
    }
    HcclAlgo merged = get(SettingsTable.HCCL_ALGO).over((HcclAlgo) lower.parsed());
    return new Value(merged, merged.toString(), option.origin() + " over " + lower.origin(), true);
  }

  /**
   * Warns of an unknown name, up to a limit on such warnings. Finding the nearest known name is
   * slow, and a file that is no conf file may have thousands of unknown names.
   */
  private void warnUnknown(Assignment assignment) {
    if (++unknownNames > MAX_UNKNOWN_NAMES) {
      if (unknownNames == MAX_UNKNOWN_NAMES + 1) {
        warnings.add(
            "Further unknown settings are ignored, from %s on".formatted(assignment.origin()));
      }
      return;
    }
    Setting<?> nearest =
        Objects.requireNonNull(BY_NAME.get(Spelling.nearest(assignment.name(), BY_NAME.keySet())));
    warnings.add(
        "Unknown setting %s (%s) is ignored; the nearest known one is %s"
            .formatted(
                quote(assignment.key()),
                assignment.origin(),
                assignment.key().startsWith("spark.") ? nearest.sparkKey() : nearest.name()));
  }

  /** An empty value hides lower sources and stands for the default, as in NCCL. */
  private Value parse(Setting<?> setting, Assignment assignment) {
    // HCCL_ALGO has its own rule for white space: it drops spaces, but refuses a tab.
    boolean verbatim = setting.equals(SettingsTable.HCCL_ALGO);
    UnaryOperator<String> trim = verbatim ? UnaryOperator.identity() : String::strip;
    String given = trim.apply(assignment.text());
    // Docker's files of variables leave a value's quotes in the environment.
    given = trim.apply(StringUtils.unwrap(StringUtils.unwrap(given, '"'), '\''));
    try {
      Optional<Correction> correction =
          given.isEmpty() ? Optional.empty() : setting.type().correction().apply(given);
      String remark = correction.flatMap(Correction::remark).orElse(null);
      if (remark != null) {
        warnings.add(describe(setting, given, assignment.place()) + " " + remark);
      }
      String text = correction.map(Correction::text).orElse(given);
      boolean isGiven = !text.isBlank();
      text = text.isEmpty() ? setting.defaultText() : text;
      return new Value(setting.type().parser().apply(text), text, assignment.place(), isGiven);
    } catch (IllegalArgumentException e) {
      String detail = e.getMessage() == null ? "" : ": " + e.getMessage();
      throw new BadSettingException(
          "Bad value %s for %s (from %s)%s. Expected %s."
              .formatted(
                  quote(given), setting, assignment.place(), detail, setting.type().accepted()));
    }
  }

  /** Makes users' text safe for one line of a message. */
  public static String quote(String text) {
    return TransportContext.quote(text);
  }

  @SuppressWarnings("unchecked") // The value came from this setting's own parser.
  public <T> T get(Setting<T> setting) {
    return (T) valueOf(setting).parsed();
  }

  /** Returns the value as written or as corrected. It is empty if unset with no default. */
  public String text(Setting<?> setting) {
    return valueOf(setting).text();
  }

  /**
   * Whether the user has chosen a value, even one that equals the default. A blank value is no
   * choice, and neither is a word that stands for "unset", such as NCCL's -2.
   */
  public boolean isGiven(Setting<?> setting) {
    return valueOf(setting).given();
  }

  /** Whether some source has the setting, and so hides any lower source, even by a blank value. */
  public boolean hidesLowerSources(Setting<?> setting) {
    return !origin(setting).equals(DEFAULT_ORIGIN);
  }

  /** Whether the value in force is not the default, however either of them is spelled. */
  public boolean differsFromDefault(Setting<?> setting) {
    return !valueOf(setting).parsed().equals(DEFAULTS.getOrDefault(setting.name(), UNSET).parsed());
  }

  public String origin(Setting<?> setting) {
    return valueOf(setting).origin();
  }

  /**
   * Returns warnings of unknown names, duplicates and values without effect, for the caller to log.
   */
  public List<String> warnings() {
    return List.copyOf(warnings);
  }

  private Value valueOf(Setting<?> setting) {
    return values.getOrDefault(setting.name(), UNSET);
  }
}
