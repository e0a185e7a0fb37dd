package io.jccl.transports.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.UniqueId;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import io.jccl.transports.bootstrap.InterfaceSelector.Nic;
import io.netty.util.NetUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InterfaceSelectorTest {
  @Tag("MCCL_SOCKET_IFNAME")
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''         | lo eth0 ib0 docker0 | ib0
          ''         | lo eth0 ens5 docker0 | eth0 ens5
          ''         | lo docker0 | docker0
          ''         | lo | lo
          eth1       | lo eth0 eth1 eth10 | eth1 eth10
          =eth1,eth0 | lo eth0 eth1 eth10 | eth0 eth1
          ^docker    | lo eth0 docker0 | eth0
          ^eth       | lo eth0 | lo
          ^=eth1     | eth1 eth10 | eth10
          """)
  void picksInterfacesByTheFilterOrTheAutomaticOrder(String filter, String present, String picked) {
    List<Nic> nics = new ArrayList<>();
    for (String name : present.split(" ")) {
      String address = name.equals("lo") ? "127.0.0.1" : "198.51.100." + nics.size();
      nics.add(new Nic(name, NetUtil.createInetAddressFromIpAddressString(address)));
    }
    Settings settings = Settings.of(Map.of("MCCL_SOCKET_IFNAME", filter), Launcher.NONE);
    assertThat(InterfaceSelector.select(settings, nics))
        .map(Nic::name)
        .containsExactly(picked.split(" "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                | ''       | [eth0 198.51.100.1, eth1 2001:db8:1::1]
          ''                | AF_INET6 | [eth0 2001:db8::1, eth1 2001:db8:1::1]
          ''                | AF_INET  | [eth0 198.51.100.1]
          203.0.113.0/24    | ''       | [eth0 203.0.113.1]
          ^2001:db8:1::/48  | AF_INET6 | [eth0 2001:db8::1]
          """)
  void anInterfaceOffersItsAddressInTheFamilyAndSubnetAskedFor(
      String filter, String family, String picked) {
    List<Nic> nics =
        Stream.of("eth0 2001:db8::1", "eth0 198.51.100.1", "eth0 203.0.113.1", "eth1 2001:db8:1::1")
            .map(InterfaceSelectorTest::nicOf)
            .toList();
    Map<String, String> options =
        Map.of("MCCL_SOCKET_IFNAME", filter, "MCCL_SOCKET_FAMILY", family);
    assertThat(InterfaceSelector.select(Settings.of(options, Launcher.NONE), nics))
        .hasToString(picked);
  }

  @Test
  void aFilterThatMatchesNothingListsWhatExists() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> UniqueId.create(Map.of("MCCL_SOCKET_IFNAME", "nosuch"), Launcher.NONE))
        .withMessageContainingAll("MCCL_SOCKET_IFNAME", "nosuch", "option", "lo");
  }

  @Tag("HCCL_IF_IP")
  @Tag("HCCL_SOCKET_IFNAME")
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''   | ''          | eth   | [eth0 198.51.100.1]
          ''   | ''          | ^eth0 | [eth1 198.51.100.2]
          ''   | 203.0.113.1 | eth1  | [eth0 203.0.113.1]
          ''   | 2001:db8::1 | ''    | [eth0 2001:db8::1]
          eth1 | 203.0.113.1 | eth0  | [eth1 198.51.100.2]
          """)
  void hcclsNamesPickOneAddressUnlessMcclsIsSet(
      String mccl, String address, String hccl, String picked) {
    List<Nic> nics =
        Stream.of("eth0 2001:db8::1", "eth0 198.51.100.1", "eth0 203.0.113.1", "eth1 198.51.100.2")
            .map(InterfaceSelectorTest::nicOf)
            .toList();
    Map<String, String> options =
        Map.of("MCCL_SOCKET_IFNAME", mccl, "HCCL_IF_IP", address, "HCCL_SOCKET_IFNAME", hccl);
    assertThat(InterfaceSelector.select(Settings.of(options, Launcher.NONE), nics))
        .hasToString(picked);
  }

  @Test
  void anAddressOfAnotherHostIsNamed() {
    Settings settings = Settings.of(Map.of("HCCL_IF_IP", "203.0.113.9"), Launcher.NONE);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> InterfaceSelector.select(settings, List.of(nicOf("eth0 198.51.100.1"))))
        .withMessageContainingAll("HCCL_IF_IP", "203.0.113.9", "eth0 198.51.100.1");
  }

  private static Nic nicOf(String text) {
    return new Nic(
        text.substring(0, 4), NetUtil.createInetAddressFromIpAddressString(text.substring(5)));
  }
}
