package io.jccl.tools.replay;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.tools.replay.ReplayBuffers.BufferSpec;
import java.util.Arrays;
import java.util.List;

/**
 * A recorded call, with all that it takes to make it again. {@code toString} describes it for
 * reports.
 */
interface Call {
  /** Describes the buffers that {@link #make} needs. */
  default List<BufferSpec> bufferSpecs() {
    return List.of();
  }

  /** Makes the call. {@code buffers} has one buffer for each of the {@link #bufferSpecs}. */
  void make(Communicator comm, List<Buffer> buffers);

  /**
   * Returns a value that is equal on all ranks that agree on a collective, and for a send and its
   * receive.
   */
  default Object signature() {
    return toString();
  }

  static Call parse(String name, Fields fields, int rank, int size) {
    return switch (name) {
      case "barrier" -> new Barrier();
      case "split" ->
          new SplitCall(
              fields.integer("color", Communicator.NO_COLOR, Integer.MAX_VALUE),
              fields.integer("key", Integer.MIN_VALUE, Integer.MAX_VALUE));
      case "send", "receive" -> Message.parse(name.equals("send"), fields, size);
      default -> new Collective(operatorNamed(name), fields, rank, size);
    };
  }

  private static Operator operatorNamed(String name) {
    return Arrays.stream(Operator.values())
        .filter(operator -> operator.toString().equals(name))
        .findAny()
        .orElseThrow(() -> new IllegalArgumentException("unknown call " + Settings.quote(name)));
  }

  record Barrier() implements Call {
    @Override
    public void make(Communicator comm, List<Buffer> buffers) {
      comm.barrier();
    }

    @Override
    public String toString() {
      return "barrier";
    }
  }

  /** A split. The calls on the new communicator are a {@link Recording} of their own. */
  record SplitCall(int color, int key) implements Call {
    @Override
    public void make(Communicator comm, List<Buffer> buffers) {
      Communicator child = comm.split(color, key);
      if (child != null) {
        child.close();
      }
    }

    @Override
    public String toString() {
      return "split";
    }
  }

  record Message(boolean sends, int peer, BufferSpec data) implements Call {
    private static Message parse(boolean sends, Fields fields, int size) {
      ElementType type = fields.choice("type", List.of(ElementType.values()));
      String memory = fields.choice(sends ? "input" : "output", BufferSpec.MEMORIES);
      return new Message(
          sends,
          fields.integer("peer", 0, size - 1),
          BufferSpec.of(type, fields.count("count"), memory));
    }

    @Override
    public List<BufferSpec> bufferSpecs() {
      return List.of(data);
    }

    @Override
    public void make(Communicator comm, List<Buffer> buffers) {
      if (sends) {
        comm.send(buffers.get(0), peer);
      } else {
        comm.receive(buffers.get(0), peer);
      }
    }

    @Override
    public Object signature() {
      return data.count() + " " + data.type();
    }

    @Override
    public String toString() {
      return (sends ? "send of " : "receive of ") + signature();
    }
  }
}
