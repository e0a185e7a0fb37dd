package io.jccl.tools.replay;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.tools.replay.Arenas.Need;
import java.util.Arrays;
import java.util.List;

/** A recorded call, with all that it takes to make it again. It prints as people would say it. */
interface Call {
  /** The memory that {@link #make} wants. */
  default List<Need> needs() {
    return List.of();
  }

  /** {@code buffers} has one buffer for each of the {@link #needs}. */
  void make(Communicator comm, List<Buffer> buffers);

  /** The same for all ranks that agree on a collective, and for a send and its receive. */
  default Object signature() {
    return toString();
  }

  static Call parse(String name, Fields fields, int rank, int size) {
    return switch (name) {
      case "barrier" -> new Barrier();
      case "split" ->
          new Split(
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

  /** The calls on the new communicator are a recording of their own. */
  record Split(int color, int key) implements Call {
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

  record Message(boolean sends, int peer, Need data) implements Call {
    private static Message parse(boolean sends, Fields fields, int size) {
      ElementType type = fields.choice("type", List.of(ElementType.values()));
      String memory = fields.choice(sends ? "input" : "output", Need.MEMORIES);
      return new Message(
          sends, fields.integer("peer", 0, size - 1), Need.of(type, fields.count("count"), memory));
    }

    @Override
    public List<Need> needs() {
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
