package io.jccl.djl.internal.replica;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.djl.internal.network.NamedTensor;
import io.jccl.djl.internal.network.NamedTensor.Role;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * The places of a network's trained parameters and statistics in a flat array, such as the weights
 * or the gradient. Constants have no place, so they never travel.
 */
record FlatLayout(List<Slot> slots, DataType dataType) {
  /** A tensor, and the index at which it begins. */
  record Slot(NamedTensor tensor, long start) {
    long end() {
      return start + array().size();
    }

    NDArray array() {
      return tensor.array();
    }

    boolean isTrained() {
      return tensor.role() == Role.TRAINED;
    }

    ByteBuffer bytesIn(Buffer flat) {
      return bytesOf(flat.slice(start, array().size())).asByteBuffer();
    }
  }

  /** Throws IllegalArgumentException if none of the tensors is trained. */
  static FlatLayout of(List<NamedTensor> tensors, DataType dataType) {
    List<Slot> slots = new ArrayList<>();
    long start = 0;
    for (NamedTensor tensor : tensors) {
      if (tensor.role() != Role.CONSTANT && tensor.array().size() > 0) {
        slots.add(new Slot(tensor, start));
        start += tensor.array().size();
      }
    }
    if (slots.stream().noneMatch(Slot::isTrained)) {
      throw new IllegalArgumentException(
          "The network has nothing to train: it has no parameters, or all of them are frozen");
    }
    return new FlatLayout(slots, dataType);
  }

  /**
   * Views the memory without owning it, so the caller keeps the buffer open. An NIO view of the
   * buffer itself would hold the memory past {@code close}, until a garbage collection.
   */
  static Buffer bytesOf(Buffer flat) {
    return Buffer.wrap(flat.address(), ElementType.INT8, flat.count() * flat.type().bytes());
  }

  ElementType type() {
    return dataType == DataType.FLOAT64 ? ElementType.FLOAT64 : ElementType.FLOAT32;
  }

  long length() {
    return slots.get(slots.size() - 1).end();
  }

  List<Slot> trained() {
    return slots.stream().filter(Slot::isTrained).toList();
  }

  List<Slot> statistics() {
    return slots.stream().filter(slot -> !slot.isTrained()).toList();
  }

  Buffer allocate() {
    return Buffer.allocate(type(), length());
  }

  /** Returns a tensor of the slot's shape, whose memory is the slot's part of the flat array. */
  NDArray view(Slot slot, Buffer flat, NDManager manager) {
    return manager.create(slot.bytesIn(flat), slot.array().getShape(), dataType);
  }
}
