package io.jccl.internal.engine;

import io.jccl.internal.settings.Protocol;

/** Numbers the links of a pair: one for each lane of a schedule, channel and protocol. */
public final class LinkIds {
  /** How many lanes a channel has: those of schedules, and then the two below. */
  public static final int USES = 8;

  /** For a GPU's sends and receives that share no buffers, because they are in a graph. */
  public static final int CAPTURED_MESSAGES = 6;

  public static final int MESSAGES = 7;

  private static final int ON_DEVICE = 1 << 12;

  private LinkIds() {}

  public static int of(int scheduleLane, int channel, Protocol protocol) {
    return protocol.ordinal() << 8 | channel << 3 | scheduleLane;
  }

  public static int ofMessages(Protocol protocol) {
    return of(MESSAGES, 0, protocol);
  }

  /** One link serves all channels of a connection between GPUs. */
  public static int onDevice(int use, Protocol protocol) {
    return of(use, 0, protocol) | ON_DEVICE;
  }

  public static boolean isOnDevice(int lane) {
    return (lane & ON_DEVICE) != 0;
  }

  public static int use(int lane) {
    return lane & USES - 1;
  }

  public static boolean carriesMessages(int lane) {
    return use(lane) == MESSAGES;
  }

  public static int channel(int lane) {
    return lane >> 3 & 31;
  }

  public static Protocol protocol(int lane) {
    return Protocol.values()[lane >> 8 & 3];
  }

  public static String describe(int lane) {
    String use =
        switch (use(lane)) {
          case MESSAGES -> "messages";
          case CAPTURED_MESSAGES -> "captured messages with buffers of their own";
          default -> "lane " + use(lane);
        };
    String channel = isOnDevice(lane) ? "for the GPU" : "channel " + channel(lane);
    return "%s, %s, %s".formatted(use, channel, protocol(lane));
  }
}
