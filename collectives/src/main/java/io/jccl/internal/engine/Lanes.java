package io.jccl.internal.engine;

import io.jccl.internal.settings.Protocol;

/** Numbers the links of a pair: one for each lane of a schedule, channel and protocol. */
public final class Lanes {
  /** Above the lanes that schedules use. */
  private static final int MESSAGES = 7;

  private Lanes() {}

  public static int of(int scheduleLane, int channel, Protocol protocol) {
    return protocol.ordinal() << 8 | channel << 3 | scheduleLane;
  }

  public static int ofMessages(Protocol protocol) {
    return of(MESSAGES, 0, protocol);
  }

  public static boolean carriesMessages(int lane) {
    return (lane & 7) == MESSAGES;
  }

  public static int channel(int lane) {
    return lane >> 3 & 31;
  }

  public static Protocol protocol(int lane) {
    return Protocol.values()[lane >> 8];
  }

  public static String describe(int lane) {
    String use = carriesMessages(lane) ? "messages" : "lane " + (lane & 7);
    return "%s, channel %s, %s".formatted(use, channel(lane), protocol(lane));
  }
}
