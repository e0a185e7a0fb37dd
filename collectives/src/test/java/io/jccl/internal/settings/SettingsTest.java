package io.jccl.internal.settings;

import static io.jccl.internal.settings.SettingsTable.BUFFSIZE;
import static io.jccl.internal.settings.SettingsTable.CONNECT_TIMEOUT;
import static io.jccl.internal.settings.SettingsTable.DEBUG;
import static io.jccl.internal.settings.SettingsTable.EXEC_TIMEOUT;
import static io.jccl.internal.settings.SettingsTable.HOST_ID;
import static io.jccl.internal.settings.SettingsTable.SHM_DISABLE;
import static io.jccl.internal.settings.SettingsTable.SOCKET_IFNAME;
import static io.jccl.internal.tuner.Planning.settings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.spi.Launcher;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  @TempDir Path folder;

  private final Map<String, String> options = new HashMap<>();
  private final Map<String, String> sparkConf = new HashMap<>();
  private final Map<String, String> environment = new HashMap<>();

  private Settings resolve() {
    Launcher spark =
        new Launcher() {
          @Override
          public String settingsOrigin() {
            return "Spark conf";
          }

          @Override
          public Map<String, String> settings() {
            return sparkConf;
          }
        };
    return Settings.resolve(options, spark, environment, folder.resolve("system.conf"));
  }

  private Path userFile(String text) throws IOException {
    Path file = Files.writeString(folder.resolve("user.conf"), text);
    environment.put("MCCL_CONF_FILE", file.toString());
    return file;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6})
  void theHighestLayerThatHasAValueWins(int highest) throws IOException {
    options.putAll(highest <= 1 ? Map.of("HCCL_CONNECT_TIMEOUT", "1") : Map.of());
    sparkConf.putAll(highest <= 2 ? Map.of("spark.hccl.connect.timeout", "2") : Map.of());
    environment.putAll(highest <= 3 ? Map.of("HCCL_CONNECT_TIMEOUT", "3") : Map.of());
    Path user = userFile(highest <= 4 ? "HCCL_CONNECT_TIMEOUT=4" : "");
    Path system = folder.resolve("system.conf");
    Files.writeString(system, "MCCL_DEBUG=WARN\n" + (highest <= 5 ? "HCCL_CONNECT_TIMEOUT=5" : ""));
    List<String> origins =
        List.of(
            "option",
            "Spark conf spark.hccl.connect.timeout",
            "environment",
            user + ":1",
            system + ":2",
            "default");

    Settings settings = resolve();

    assertThat(settings.get(CONNECT_TIMEOUT)).hasSeconds(highest == 6 ? 120 : highest);
    assertThat(settings.origin(CONNECT_TIMEOUT)).isEqualTo(origins.get(highest - 1));
    assertThat(settings.get(DEBUG)).as("each name is decided alone").contains(DebugLevel.WARN);
    assertThat(settings.warnings()).isEmpty();
  }

  @Test
  void everySparkKeyReachesItsSetting() {
    assertThat(SOCKET_IFNAME.sparkKey()).isEqualTo("spark.mccl.socket.ifname");
    SettingsTable.all().forEach(setting -> sparkConf.put(setting.sparkKey(), ""));
    Settings settings = resolve();
    for (Setting<?> setting : SettingsTable.all()) {
      assertThat(settings.origin(setting)).isEqualTo("Spark conf " + setting.sparkKey());
    }
  }

  @Test
  void anEmptyValueHidesLowerLayersAndMeansTheDefault() throws IOException {
    userFile("HCCL_CONNECT_TIMEOUT=4");
    environment.put("HCCL_CONNECT_TIMEOUT", "");
    assertThat(resolve().get(CONNECT_TIMEOUT)).hasSeconds(120);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "  ", "''", "\" \""})
  void aBlankValueDoesNotCountAsGiven(String blank) {
    SettingsTable.all().forEach(setting -> environment.put(setting.name(), blank));
    environment.put("JCCL_TRANSPORT_OWN", blank);
    Settings settings = resolve();
    assertThat(settings.givenNames()).isEmpty();
    assertThat(SettingsTable.all())
        .noneMatch(settings::isGiven)
        .noneMatch(settings::differsFromDefault)
        .allMatch(settings::hidesLowerSources);
  }

  @ParameterizedTest
  @CsvSource({
    "MCCL_IB_GID_INDEX,       0,     true,  false",
    "MCCL_IB_GID_INDEX,       3,     true,  true",
    "MCCL_SHM_DISABLE,        false, true,  false",
    "MCCL_IB_AR_THRESHOLD,    8K,    true,  false",
    "MCCL_NET_SHARED_BUFFERS, -2,    false, false"
  })
  void aValueIsGivenOrDiffersFromTheDefaultByWhatItMeans(
      String name, String text, boolean given, boolean differs) {
    Settings settings = settings(name + "=" + text);
    assertThat(settings.givenNames()).isEqualTo(given ? List.of(name) : List.of());
    assertThat(SettingsTable.all().stream().anyMatch(settings::differsFromDefault))
        .isEqualTo(differs);
  }

  @Test
  void leavesTheRealNcclsVariablesAlone() {
    environment.put("NCCL_SHM_DISABLE", "1");
    environment.put("spark.mccl.shm.disable", "1");
    assertThat(resolve().get(SHM_DISABLE)).isFalse();
    assertThat(resolve().warnings()).isEmpty();
  }

  @Test
  void readsAConfFileAsPeopleWriteIt() throws IOException {
    userFile(
        String.join(
            "\r\n",
            "\uFEFFexport NCCL_DEBUG = Info   # while we look into the hang",
            "",
            "  # an indented comment",
            "MCCL_SOCKET_IFNAME==eth0,eth1",
            "mccl_shm_disable='true'",
            "JCCL_HOST_ID=\"rack #4\" # quoted",
            "LD_LIBRARY_PATH=/opt/lib",
            "spark.hccl.exec.timeout=0.25",
            "MCCL_BUFFSIZE=\u00A02M"));

    Settings settings = resolve();

    assertThat(settings.get(DEBUG)).contains(DebugLevel.INFO);
    assertThat(settings.get(SOCKET_IFNAME))
        .contains(new NameFilter(false, true, List.of("eth0", "eth1")));
    assertThat(settings.get(SHM_DISABLE)).isTrue();
    assertThat(settings.get(HOST_ID)).contains("rack #4");
    assertThat(settings.get(EXEC_TIMEOUT)).isEqualTo(Duration.ofMillis(250));
    assertThat(settings.get(BUFFSIZE)).contains(2L << 20);
    assertThat(settings.warnings()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "MCCL_DEBUG INFO",
        "export MCCL_DEBUG INFO",
        "if [ -d /sys/class/infiniband ]; then",
        "MCCL_DEBUG=\"INFO",
        "MCCL_DEBUG=\u201CINFO\u201D"
      })
  void aLineThatCannotBeReadIsAnErrorWithItsPlace(String line) throws IOException {
    Path file = userFile("# first\n" + line);
    assertThatThrownBy(this::resolve)
        .isInstanceOf(BadSettingException.class)
        .hasMessageStartingWith(file + ":2: ");
  }

  @Test
  void aConfFileThatIsMissingOrNotUtf8IsAnError() throws IOException {
    Path file = userFile("");
    Files.writeString(file, "MCCL_DEBUG=INFO\n", StandardCharsets.UTF_16);
    assertThatThrownBy(this::resolve).hasMessageContainingAll(file + ":1", "in UTF-8");
    Files.delete(file);
    assertThatThrownBy(this::resolve).hasMessageContaining("Cannot read the conf file " + file);
  }

  @Test
  void aNameGivenTwiceWarnsAndTheFirstWins() throws IOException {
    Path file = userFile("MCCL_DEBUG=WARN\nNCCL_DEBUG=TRACE\n");
    Settings settings = resolve();
    assertThat(settings.get(DEBUG)).contains(DebugLevel.WARN);
    assertThat(settings.warnings())
        .singleElement()
        .asString()
        .contains("MCCL_DEBUG is given twice", file + ":1", file + ":2");
  }

  @Test
  void anUnknownNameWarnsWithTheNearestInTheSameSpelling() {
    sparkConf.put("spark.mccl.shm.disabled", "1");
    environment.put("MCCL_SOKCET_IFNAME", "eth0");
    assertThat(resolve().warnings())
        .containsExactly(
            "Unknown setting \"spark.mccl.shm.disabled\" (Spark conf) is ignored;"
                + " the nearest known one is spark.mccl.shm.disable",
            "Unknown setting \"MCCL_SOKCET_IFNAME\" (environment) is ignored;"
                + " the nearest known one is MCCL_SOCKET_IFNAME");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          MCCL_SHM_DISABLE     | maybe                 | 0, 1, true or false
          MCCL_BUFFSIZE        | 99999999999999999999G | a size from 1024
          MCCL_DEBUG           | loud                  | one of VERSION, WARN, INFO, TRACE
          HCCL_CONNECT_TIMEOUT | 0                     | whole seconds from 1 to 7200
          HCCL_CONNECT_TIMEOUT | 1.5                   | whole seconds from 1 to 7200
          HCCL_EXEC_TIMEOUT    | +5                    | seconds from 0 to 2147483647
          HCCL_EXEC_TIMEOUT    | 0.125                 | at most two decimals
          MCCL_SOCKET_IFNAME   | eth,^lo               | ^ and = go at the very start
          HCCL_DETERMINISTIC   | 2                     | one of false, true, strict
          MCCL_ALGO            | Ring,Tre              | the nearest is Tree
          MCCL_ALGO            | ^                     | the list is empty
          JCCL_SUPERPOD_MAP    | a=east,b              | "b" is not HOST=SUPERPOD
          """)
  void aBadValueNamesTheSettingTheValueItsOriginAndWhatIsAccepted(
      String name, String value, String accepted) {
    environment.put(name, value);
    assertThatThrownBy(this::resolve)
        .isInstanceOf(BadSettingException.class)
        .hasMessageContainingAll(name, '"' + value + '"', "from environment", accepted);
  }

  @Test
  void aBadValueStaysOnOneLineOfTheMessage() {
    assertThatThrownBy(() -> settings("MCCL_DEBUG=a\nb%s")).hasMessageContaining("\"a\\nb%s\"");
  }

  @ParameterizedTest
  @CsvSource({"1024,1024", "20480000,20480000", "64k,65536", "4 MiB,4194304", "0x1000,4096"})
  void readsSizes(String text, long bytes) {
    assertThat(settings("MCCL_BUFFSIZE=" + text).get(BUFFSIZE)).contains(bytes);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"eth|eth0 eth10", "=eth0,lo|eth0 lo", "^eth,docker|lo", "^=eth0|eth10 docker0 lo"})
  void aListFilterKeepsByPrefixOrWholeName(String text, String kept) {
    NameFilter filter = settings("MCCL_SOCKET_IFNAME=" + text).get(SOCKET_IFNAME).orElseThrow();
    assertThat(Stream.of("eth0", "eth10", "docker0", "lo").filter(name -> filter.keeps(name, 1)))
        .containsExactly(kept.split(" "));
    assertThat(filter).hasToString(text);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          MCCL_ALGO          | tree, RING             | Ring,Tree             | ^Ring,Tree
          HCCL_DETERMINISTIC | Strict                 | strict                | true
          HCCL_ALGO          | level2:NB ; level1:NHR | level1:NHR;level2:NB  | level1:NHR
          HCCL_ALGO          | level0:NA              | reduce=level1:null    | level0:null
          MCCL_BUFFSIZE      | 1M                     | 1048576               | 2M
          """)
  void valuesOfASharedSettingPrintAlikeJustWhenTheyActAlike(
      String name, String text, String same, String other) {
    Setting<?> setting =
        SettingsTable.all().stream().filter(row -> row.name().equals(name)).findAny().orElseThrow();
    assertThat(setting.shared()).isTrue();
    assertThat(settings(name + "=" + text).get(setting).toString())
        .isEqualTo(settings(name + "=" + same).get(setting).toString())
        .isNotEqualTo(settings(name + "=" + other).get(setting).toString());
  }

  @Test
  void anUnknownExpansionModeOnlyWarns() {
    assertThat(settings("HCCL_OP_EXPANSION_MODE=AIV").warnings()).isEmpty();
    assertThat(settings("HCCL_OP_EXPANSION_MODE=AICPU").warnings())
        .singleElement()
        .asString()
        .contains("\"AICPU\"", "HCCL_OP_EXPANSION_MODE", "nearest known one is AI_CPU");
  }

  @Test
  void theAlgoOptionReplacesWholeOperatorsAndLeavesTheRestToTheNextLayer() {
    environment.put("HCCL_ALGO", "broadcast=level1:NB");
    sparkConf.put("spark.hccl.algo", "allreduce=level1:ring;level2:NB/reduce=level1:NHR");
    options.put("HCCL_ALGO", "allreduce=level1:H-D_R");
    Settings settings = resolve();
    assertThat(settings.get(SettingsTable.HCCL_ALGO))
        .hasToString("allreduce=level0:NA;level1:H-D_R/reduce=level0:NA;level1:NHR");
    assertThat(settings.origin(SettingsTable.HCCL_ALGO))
        .isEqualTo("option over Spark conf spark.hccl.algo");
  }

  @ParameterizedTest
  @CsvSource({
    "level2:NB, level0:NA;level2:NB, option",
    "level1:NA, '', option",
    "'  ', allreduce=level0:NA;level1:ring, environment",
    "'', allreduce=level0:NA;level1:ring, environment"
  })
  void aGlobalAlgoOptionReplacesEverythingAndABlankOneNothing(
      String option, String effective, String origin) {
    environment.put("HCCL_ALGO", "allreduce=level1:ring");
    options.put("HCCL_ALGO", option);
    assertThat(resolve().get(SettingsTable.HCCL_ALGO)).hasToString(effective);
    assertThat(resolve().origin(SettingsTable.HCCL_ALGO)).isEqualTo(origin);
  }
}
