package io.jccl.internal.settings;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.commons.lang3.StringUtils;

/**
 * The value of {@code MCCL_PROTO}.
 *
 * @param protocols never empty, and in the order of their declaration
 */
public record AllowedProtocols(List<Protocol> protocols) {
  private static final List<String> NAMES =
      Arrays.stream(Protocol.values()).map(Protocol::toString).toList();

  static final ValueType<AllowedProtocols> TYPE =
      new ValueType<>(NameList.accepted(NAMES), AllowedProtocols::parse)
          .correcting(text -> NameList.fromNccl(text, "protocol", NAMES, Map.of()));

  private static AllowedProtocols parse(String text) {
    Predicate<String> allowed = NameList.allowed(text, "protocol", NAMES);
    List<Protocol> protocols =
        Arrays.stream(Protocol.values()).filter(one -> allowed.test(one.toString())).toList();
    if (protocols.isEmpty()) {
      throw new IllegalArgumentException("no protocol is left");
    }
    return new AllowedProtocols(protocols);
  }

  @Override
  public String toString() {
    return StringUtils.join(protocols, ",");
  }
}
