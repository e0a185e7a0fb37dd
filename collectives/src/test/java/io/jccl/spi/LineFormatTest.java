package io.jccl.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class LineFormatTest {
  private final ByteBuffer payload = ByteBuffer.allocateDirect(120);
  private final ByteBuffer wire = ByteBuffer.allocateDirect(128);

  private String packed(LineFormat format) {
    for (int i = 0; i < 120; i++) {
      payload.put(i, (byte) (0x10 + i));
    }
    format.pack(payload, 0, wire, 0, 0x1_0000_0007L);
    byte[] line = new byte[format.lineBytes];
    wire.get(0, line);
    return HexFormat.of().formatHex(line);
  }

  @Test
  void anLlLineIsDataFlagDataFlagAndNeedsBothFlags() {
    assertThat(packed(LineFormat.LL)).isEqualTo("10111213" + "07000000" + "14151617" + "07000000");
    assertThat(LineFormat.LL.unpack(wire, 0, 7, payload, 0)).isTrue();
    wire.put(12, (byte) 6);
    assertThat(LineFormat.LL.unpack(wire, 0, 7, payload, 0)).isFalse();
    assertThat(LineFormat.LL.unpack(wire, 0, 6, payload, 0)).isFalse();
  }

  @Test
  void anLl128LineEndsInAWholeFlag() {
    assertThat(packed(LineFormat.LL128))
        .startsWith("1011121314")
        .endsWith("8687" + "0700000001000000");
    assertThat(LineFormat.LL128.unpack(wire, 0, 7, payload, 0)).isFalse();
  }
}
