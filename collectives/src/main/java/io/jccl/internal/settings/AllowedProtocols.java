package io.jccl.internal.settings;

import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/**
 * The value of {@code MCCL_PROTO}.
 *
 * @param protocols never empty, and in the order of their declaration
 */
public record AllowedProtocols(List<Protocol> protocols) {
  static final ValueType<AllowedProtocols> TYPE =
      NameList.allowing(List.of(Protocol.values()), "protocol", Map.of())
          .map(AllowedProtocols::new);

  public AllowedProtocols {
    if (protocols.isEmpty()) {
      throw new IllegalArgumentException("no protocol is left");
    }
  }

  @Override
  public String toString() {
    return StringUtils.join(protocols, ",");
  }
}
