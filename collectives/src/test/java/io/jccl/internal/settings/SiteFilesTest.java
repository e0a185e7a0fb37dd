package io.jccl.internal.settings;

import static io.jccl.internal.settings.ValuesTest.valueOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.spi.Launcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files in the manner of those that clouds and users publish for NCCL. */
class SiteFilesTest {
  @TempDir Path folder;

  private Settings read(String... lines) throws IOException {
    Path file = Files.writeString(folder.resolve("site.conf"), String.join("\n", lines));
    return Settings.resolve(Map.of(), Launcher.NONE, Map.of(), file);
  }

  @Test
  void readsAFabricsFileThatEndsWithoutANewline() throws IOException {
    Settings settings =
        read("NCCL_IB_TC=106", "NCCL_IB_QPS_PER_CONNECTION=2", "NCCL_IB_HCA==mlx5_3,mlx5_1");
    assertThat(settings.get(SettingsTable.IB_TC)).isEqualTo(106);
    assertThat(settings.get(SettingsTable.IB_QPS_PER_CONNECTION)).isEqualTo(2);
    NameFilter adapters = settings.get(SettingsTable.IB_HCA).orElseThrow();
    assertThat(adapters.keeps("mlx5_1", 1)).isTrue();
    assertThat(adapters.keeps("mlx5_10", 1)).isFalse();
    assertThat(settings.warnings()).isEmpty();
  }

  @Test
  void namesThatOnlyNcclKnowsWarnAndLeaveTheRestInForce() throws IOException {
    Settings settings =
        read("NCCL_VENDOR_CORES=\"eth1:2-5,9;eth2:6-8\"", "NCCL_SOCKET_IFNAME=\"ens5\"");
    assertThat(valueOf(settings, "MCCL_SOCKET_IFNAME")).isEqualTo("ens5");
    assertThat(settings.warnings())
        .singleElement()
        .asString()
        .contains("VENDOR_CORES", "site.conf:1", "ignored");
  }

  @ParameterizedTest
  @ValueSource(strings = {"`pwd`", "$(pwd)", "$PWD", "${PWD}"})
  void theShellsWordsForTheWorkingDirectoryMeanIt(String here) throws IOException {
    Settings settings = read("NCCL_DEBUG_FILE=" + here + "/logs/%h.%p");
    assertThat(settings.get(SettingsTable.DEBUG_FILE)).contains("./logs/%h.%p");
    assertThat(settings.warnings()).isEmpty();
  }

  @Test
  void aPathInAnotherEncodingIsAnErrorButACommentIsNot() throws IOException {
    Path file = folder.resolve("site.conf");
    Files.writeString(file, "# r\u00E9seau\nNCCL_TOPO_FILE=/r\u00E9seau.xml", ISO_8859_1);
    assertThatThrownBy(() -> Settings.resolve(Map.of(), Launcher.NONE, Map.of(), file))
        .hasMessageContainingAll("site.conf:2", "use UTF-8");
  }

  @Test
  void anUnfilledPlaceholderIsNeverTakenInSilence() throws IOException {
    assertThat(read("NCCL_NET_PLUGIN={{ plugin_dir }}").warnings())
        .singleElement()
        .asString()
        .contains("MCCL_NET_PLUGIN", "site.conf:1", "nothing expands \"{{ plugin_dir }}\"");
    assertThatThrownBy(() -> read("NCCL_IB_GID_INDEX={{gid}}"))
        .hasMessageContainingAll("{{gid}}", "site.conf:1", "a whole number");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "export MCCL_IB_DISABLE=1 MCCL_SOCKET_IFNAME=eth0 GLOO_SOCKET_IFNAME=eth0",
        "NCCL_IB_DISABLE=1 https_proxy=none NCCL_SOCKET_IFNAME='eth0' # for now MCCL_DEBUG=INFO",
        "export MCCL_IB_DISABLE=\"1\";export MCCL_SOCKET_IFNAME=eth0;",
        "export MCCL_DEBUG= MCCL_IB_DISABLE=1 && export MCCL_SOCKET_IFNAME=eth0",
        "export MCCL_IB_DISABLE=1\\\n  MCCL_SOCKET_IFNAME=eth0 \\\n",
        "declare -x MCCL_IB_DISABLE=\"1\"\nMCCL_SOCKET_IFNAME=eth0; export MCCL_SOCKET_IFNAME",
        "export MCCL_IB_DISABLE=\"${MCCL_IB_DISABLE:-1}\" NCCL_SOCKET_IFNAME=${NCCL_SOCKET_IFNAME:-eth0}",
        "set -e\nulimit -l unlimited\nPATH=\"$A\":\"$B\" MCCL_IB_DISABLE=1\nMCCL_SOCKET_IFNAME=eth0",
        "ARGS='-x MCCL_DEBUG=INFO' MCCL_IB_DISABLE=1 MCCL_SOCKET_IFNAME=eth0"
      })
  void readsAssignmentsAsAShellScriptHasThem(String script) throws IOException {
    Settings settings = read(script);
    assertThat(valueOf(settings, "MCCL_IB_DISABLE")).isEqualTo("true");
    assertThat(valueOf(settings, "MCCL_SOCKET_IFNAME")).isEqualTo("eth0");
    assertThat(valueOf(settings, "MCCL_DEBUG")).isEqualTo("unset");
    assertThat(settings.warnings()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "HCCL_ALGO=level0:NA;level1:ring",
        "HCCL_ALGO=allreduce=level1:ring/ allgather=level1:NB",
        "JCCL_SUPERPOD_MAP=NODE_1=east, NODE_2=west",
        "MCCL_NET=AWS Libfabric",
        "JCCL_HOST_ID=rack#4"
      })
  void anUnquotedValueKeepsItsSpacesAndSigns(String line) throws IOException {
    Settings settings = read("export " + line + " MCCL_IB_TC=41");
    assertThat(SettingsTable.all())
        .map(row -> row + "=" + settings.text(row))
        .contains(line, "MCCL_IB_TC=41");
  }
}
