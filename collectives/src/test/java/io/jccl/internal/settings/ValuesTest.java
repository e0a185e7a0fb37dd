package io.jccl.internal.settings;

import static io.jccl.internal.tuner.Planning.settings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What each setting's text stands for. */
class ValuesTest {
  static String valueOf(Settings settings, String name) {
    Object value =
        settings.get(
            SettingsTable.all().stream()
                .filter(row -> row.name().equals(name))
                .findAny()
                .orElseThrow());
    if (value instanceof Optional<?> optional) {
      return optional.map(Object::toString).orElse("unset");
    }
    return (value instanceof Set<?> set ? new TreeSet<>(set) : value).toString();
  }

  @Test
  void theTableHasAllOfMcclsNames() {
    assertThat(SettingsTable.all()).filteredOn(row -> row.name().startsWith("MCCL_")).hasSize(44);
    assertThat(SettingsTable.all()).filteredOn(Setting::forDebugging).hasSize(22);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          MCCL_IB_TC          | 0x60            | 96
          MCCL_IB_TIMEOUT     | ''              | 14
          MCCL_IB_GID_INDEX   | -1              | -1
          MCCL_IB_HCA         | ^=mlx5_0:1, a_1 | ^=mlx5_0:1,a_1
          MCCL_SOCKET_FAMILY  | af_inet6        | AF_INET6
          MCCL_NET            | Socket          | SOCKET
          MCCL_PROTO          | ''              | Simple,LL,LL128
          MCCL_PROTO          | ll128, SIMPLE   | Simple,LL128
          MCCL_PROTO          | ^LL,LL128       | Simple
          MCCL_P2P_LEVEL      | nvl             | NVL
          MCCL_P2P_LEVEL      | 0               | LOC
          MCCL_P2P_LEVEL      | 1               | PIX
          MCCL_NET_GDR_LEVEL  | 3               | PHB
          MCCL_NET_GDR_LEVEL  | 5               | SYS
          MCCL_NET_GDR_READ   | ''              | unset
          MCCL_MIN_NCHANNELS  | ''              | unset
          MCCL_NTHREADS       | 128             | 128
          JCCL_PORT_RANGE     | 40000 - 40099   | 40000-40099
          JCCL_PORT_RANGE     | 40000           | 40000-40000
          JCCL_PORT_RANGE     | 9, 5-7,8,20     | 5-9,20-20
          HCCL_IF_BASE_PORT   | 65520           | 65520-65535
          HCCL_IF_IP          | fd00::1%eth0    | /fd00:0:0:0:0:0:0:1
          MCCL_IB_DISABLE     | Yes             | true
          MCCL_IB_DISABLE     | "1"             | true
          MCCL_CHECK_POINTERS | off             | false
          MCCL_NET_GDR_READ   | -2              | unset
          MCCL_MAX_NCHANNELS  | -2              | unset
          MCCL_BUFFSIZE       | -2              | unset
          MCCL_IB_SL          | -1              | 0
          MCCL_IB_GID_INDEX   | 03              | 3
          MCCL_IB_GID_INDEX   | -2              | -1
          MCCL_IB_TIMEOUT     | 22.0            | 22
          MCCL_SOCKET_NTHREADS | 0              | 0
          MCCL_DEBUG          | None            | unset
          MCCL_DEBUG          | warning         | WARN
          MCCL_SOCKET_FAMILY  | AF_INET4        | AF_INET
          MCCL_SOCKET_FAMILY  | ipv6            | AF_INET6
          HCCL_DETERMINISTIC  | 1               | true
          MCCL_P2P_LEVEL      | NODE            | PHB
          MCCL_P2P_LEVEL      | C2C             | C2C
          MCCL_ALGO           | Tree;Ring       | ring,Tree
          MCCL_PROTO          | LL Simple       | Simple,LL
          MCCL_PROTO          | ^LL,^ LL128     | Simple
          MCCL_SOCKET_IFNAME  | eth0 ens*       | eth0,ens
          MCCL_SOCKET_IFNAME  | ^docker0,^lo    | ^docker0,lo
          MCCL_SOCKET_IFNAME  | =^eth0          | ^=eth0
          MCCL_IB_HCA         | =mlx5_0;=mlx5_1 | =mlx5_0,mlx5_1
          JCCL_HOST_ID        | `hostname`-%e   | %h-%e
          MCCL_DEBUG_FILE     | /l/$HOSTNAME.%p | /l/%h.%p
          MCCL_DEBUG_SUBSYS   | none            | []
          MCCL_DEBUG_SUBSYS   | ''              | [INIT, BOOTSTRAP, ENV]
          MCCL_DEBUG_SUBSYS   | net, Graph,     | [NET, GRAPH]
          MCCL_DEBUG_SUBSYS   | ^ALL            | []
          MCCL_DEBUG_SUBSYS   | ^INIT,ENV,COLL  | [BOOTSTRAP, P2P, SHM, NET, GRAPH, TUNING, ALLOC]
          MCCL_DEBUG_SUBSYS   | ALL,^NET,^INIT  | [BOOTSTRAP, ENV, COLL, P2P, SHM, GRAPH, TUNING, ALLOC]
          """)
  void readsAValue(String name, String text, String value) {
    Settings settings = settings(name + "=" + text);
    assertThat(valueOf(settings, name)).isEqualTo(value);
    assertThat(settings.warnings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          MCCL_MAX_NCHANNELS   | 64          | 32          | so 32 is used
          MCCL_MAX_NCHANNELS   | 0           | 1           | so 1 is used
          MCCL_MIN_NCHANNELS   | -1          | 0           | so 0 is used
          MCCL_IB_RETRY_CNT    | 15          | 7           | outside 0 to 7, so 7 is used
          MCCL_IB_TC           | 010         | 8           | is octal to NCCL, so 8 is used
          MCCL_IB_RETRY_CNT    | 010         | 7           | so 8 is used; that is outside 0 to 7
          MCCL_IB_SL           | 17          | 1           | 4 bits, so 1 is used
          MCCL_CROSS_NIC       | 3           | 2           | so 2 is used
          MCCL_NTHREADS        | 384         | 256         | so 256 is used
          MCCL_BUFFSIZE        | 1073741824  | 268435456   | so 268435456 is used
          MCCL_LL_BUFFSIZE     | 0           | 1024        | so 1024 is used
          MCCL_IB_DISABLE      | 2           | true        | takes that as on, so 1 is used
          MCCL_P2P_DISABLE     | 2           | false       | takes that as off, so 0 is used
          MCCL_DEBUG           | debug       | INFO        | so INFO is used
          MCCL_P2P_LEVEL       | NVB         | NVL         | so NVL is used
          MCCL_NET_GDR_LEVEL   | PXN         | PXB         | so PXB is used
          MCCL_NET_GDR_LEVEL   | NVL         | LOC         | so LOC is used
          MCCL_ALGO            | NVLSTree    | all         | only NCCL has, so it counts as unset
          MCCL_ALGO            | ^NVLS       | all         | so it counts as unset
          MCCL_ALGO            | nvls,Ring   | ring        | so ring is used
          MCCL_ALGO            | CollnetChain | CollNet    | so CollNet is used
          MCCL_ALGO            | allreduce:^tree | all     | for AllReduce alone
          MCCL_PROTO           | ^LL128;allreduce:LL128 | Simple,LL | so ^LL128 is used
          MCCL_SOCKET_NTHREADS | 17          | 16          | outside 0 to 16
          MCCL_DEBUG_SUBSYS    | INIT,proxy  | [INIT]      | names PROXY, under which only NCCL logs
          MCCL_DEBUG_FILE      | ~/log       | ~/log       | nothing expands "~"
          MCCL_TOPO_FILE       | ${SITE}/x   | ${SITE}/x   | nothing expands "${SITE}"
          JCCL_HOST_ID         | `whoami`    | `whoami`    | nothing expands "`whoami`"
          """)
  void warnsOfAValueThatWillNotDoWhatItSeemsTo(
      String name, String text, String value, String warning) {
    Settings settings = settings(name + "=" + text);
    assertThat(valueOf(settings, name)).isEqualTo(value);
    assertThat(settings.warnings()).singleElement().asString().contains(name, text, warning);
  }

  @Test
  void aListIsKeptWithCommasSoThatATraceCanRecordIt() {
    assertThat(settings("MCCL_PROTO=LL Simple").text(SettingsTable.PROTO)).isEqualTo("LL,Simple");
    assertThat(settings("MCCL_ALGO=^ ring; Tree").text(SettingsTable.MCCL_ALGO))
        .isEqualTo("^ring,Tree");
  }

  @Test
  void warnsOfAMinimumAboveTheMaximum() {
    assertThat(settings("MCCL_MIN_NCHANNELS=4", "MCCL_MAX_NCHANNELS=4").warnings()).isEmpty();
    assertThat(settings("MCCL_MIN_NCHANNELS=8", "MCCL_MAX_NCHANNELS=4").warnings())
        .singleElement()
        .asString()
        .containsSubsequence("MCCL_MIN_NCHANNELS=\"8\"", "MCCL_MAX_NCHANNELS=\"4\"", "wins");
  }

  @Test
  void toleratesTheNamesInMooreThreadsScripts() {
    assertThat(settings("MCCL_PROTOS=2", "MCCL_ALGOS=1").warnings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          MCCL_IB_TC            | 09               | octal
          MCCL_IB_RETRY_CNT     | -1               | from 0 to 7
          MCCL_IB_DISABLE       | disable          | 0, 1, true or false
          JCCL_TLS              | 2                | 0, 1, true or false
          MCCL_DEBUG            | INOF             | one of VERSION
          MCCL_ALGO             | NVLSTre          | the nearest is NVLSTree
          MCCL_ALGO             | alreduce:Tree    | the nearest is AllReduce
          MCCL_ALGO             | allreduce:Tre    | the nearest is Tree
          MCCL_ALGO             | Ring,^Tree       | unknown algorithm "^Tree"
          HCCL_IF_IP            | node1            | an IPv4 or IPv6 address
          HCCL_IF_BASE_PORT     | 80               | from 1024 to 65520
          MCCL_IB_HCA           | mlx5_0:one       | "mlx5_0:one" is not NAME or NAME:PORT
          MCCL_NSOCKS_PERTHREAD | 4M               | 1 or more
          MCCL_PROTO            | Simpel           | the nearest is Simple
          MCCL_PROTO            | ^LL,LL128,Simple | no protocol is left
          MCCL_DEBUG_SUBSYS     | INIT,TUNNING     | the nearest is TUNING
          JCCL_PORT_RANGE       | 5000-4000        | FIRST-LAST
          MCCL_SOCKET_IFNAME    | ^$SLOW           | "$SLOW" is not the start of a name
          MCCL_SOCKET_IFNAME    | 10.1.0.0/33      | not a subnet
          MCCL_SOCKET_IFNAME    | 10.1.0.256/8     | not a subnet
          MCCL_SOCKET_IFNAME    | 10.1/16          | not a subnet
          MCCL_SOCKET_IFNAME    | cafe/8           | not a subnet
          """)
  void refusesAValue(String name, String text, String told) {
    assertThatThrownBy(() -> settings(name + "=" + text))
        .isInstanceOf(BadSettingException.class)
        .hasMessageContainingAll(name, '"' + text + '"', "from option", told);
  }

  static Stream<Setting<?>> settingsThatTakeNoFreeText() {
    return SettingsTable.all().stream()
        .filter(row -> !row.type().accepted().endsWith("characters"))
        .filter(row -> row != SettingsTable.EXPANSION_MODE);
  }

  @ParameterizedTest
  @MethodSource("settingsThatTakeNoFreeText")
  void nonsenseIsNeverReadAsAValue(Setting<?> setting) {
    assertThatThrownBy(() -> settings(setting + "=1 or so*?"))
        .isInstanceOf(BadSettingException.class)
        .hasMessageContainingAll(setting.name(), "1 or so*?", setting.type().accepted());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          10.1.0.0/16      | 10.1.255.7 | true
          10.1.0.0/16      | 10.2.0.1   | false
          10.1.2.129/25    | 10.1.2.128 | true
          10.1.2.129/25    | 10.1.2.127 | false
          10.1.2.3/32      | 10.1.2.3   | true
          0.0.0.0/0        | 200.1.1.1  | true
          0.0.0.0/0        | fd00::1    | false
          fd00::/8         | fdff::1    | true
          fd00::/8         | fe80::1    | false
          ^10.0.0.0/8      | 10.0.0.1   | false
          ^10.0.0.0/8,ib   | 11.0.0.1   | true
          =10.0.0.0/8,eth0 | 11.0.0.1   | true
          """)
  void aFilterKeepsTheAddressesOfASubnet(String text, String address, boolean kept)
      throws UnknownHostException {
    NameFilter filter =
        settings("MCCL_SOCKET_IFNAME=" + text).get(SettingsTable.SOCKET_IFNAME).orElseThrow();
    assertThat(filter.keeps("eth0", InetAddress.getByName(address))).isEqualTo(kept);
  }
}
