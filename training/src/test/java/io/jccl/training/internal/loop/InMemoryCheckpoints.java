package io.jccl.training.internal.loop;

import io.jccl.training.internal.checkpoint.CheckpointLocation;
import io.jccl.training.internal.checkpoint.CheckpointLocation.Address;
import io.jccl.training.internal.state.StateStore;
import io.jccl.training.internal.state.StateStore.Draft;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.Optional;

/** Keeps the last checkpoint on the driver's heap, from one fit to the next. */
final class InMemoryCheckpoints implements CheckpointLocation, StateStore {
  byte[] latest;

  /** This counts the checkpoints that have been committed. */
  int saved;

  private final boolean permanent;

  InMemoryCheckpoints(boolean permanent) {
    this.permanent = permanent;
  }

  @Override
  public Address address() {
    return new Address("the heap", null, permanent);
  }

  @Override
  public StateStore store() {
    return this;
  }

  @Override
  public void discard() {
    latest = permanent ? latest : null;
  }

  @Override
  public Optional<String> preserve() {
    return openLatest().map(unused -> "the heap");
  }

  @Override
  public void close() {}

  @Override
  public Optional<InputStream> openLatest() {
    return Optional.ofNullable(latest).map(ByteArrayInputStream::new);
  }

  @Override
  public Draft create() {
    var bytes = new ByteArrayOutputStream();
    return new Draft() {
      @Override
      public void append(byte[] piece) {
        bytes.writeBytes(piece);
      }

      @Override
      public void commit() {
        latest = bytes.toByteArray();
        saved++;
      }

      @Override
      public void close() {}
    };
  }
}
