package io.jccl.transports.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.UniqueId;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import io.jccl.transports.bootstrap.Interfaces.Nic;
import io.netty.util.NetUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InterfacesTest {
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
          ^docker    | lo eth0 docker0 | eth0 lo
          ^=eth1     | eth1 eth10 | eth10
          """)
  void picksInterfacesByTheFilterOrTheAutomaticOrder(String filter, String present, String picked) {
    List<Nic> nics = new ArrayList<>();
    for (String name : present.split(" ")) {
      String address = name.equals("lo") ? "127.0.0.1" : "198.51.100." + nics.size();
      nics.add(new Nic(name, NetUtil.createInetAddressFromIpAddressString(address)));
    }
    Settings settings = Settings.of(Map.of("MCCL_SOCKET_IFNAME", filter), Launcher.NONE);
    assertThat(Interfaces.select(settings, nics))
        .map(
            address ->
                nics.stream().filter(nic -> nic.address().equals(address)).findAny().get().name())
        .containsExactly(picked.split(" "));
  }

  @Test
  void aFilterThatMatchesNothingListsWhatExists() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> UniqueId.create(Map.of("MCCL_SOCKET_IFNAME", "nosuch"), Launcher.NONE))
        .withMessageContainingAll("MCCL_SOCKET_IFNAME", "nosuch", "option", "lo");
  }
}
