package io.jccl.transports.objects;

import io.jccl.internal.codec.ObjectCodec;
import io.jccl.transports.objects.FieldOrder.Slot;
import java.io.IOException;
import java.io.InputStream;
import java.io.NotSerializableException;
import java.io.OutputStream;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Writes an object graph as one stream of Java serialization, so that shared references and cycles
 * survive whatever kinds of object they pass through. It deserializes any class, since its bytes
 * come only from ranks that have authenticated with the communicator's secret.
 *
 * <p>Java serialization can swap a <em>plain</em> object, one that is not {@code Serializable}, for
 * a {@link Surrogate}, but a cycle through a surrogate would arrive broken. So the surrogate of a
 * plain object holds only its primitive fields. The stream begins with the values of all other
 * fields of plain objects, and ends with the object itself.
 */
public final class SerializationCodec implements ObjectCodec {

  /**
   * Most graphs hold no plain object with fields, so this first tries without the search for a
   * {@link FieldOrder}.
   */
  @Override
  public void encode(@Nullable Object value, Sink out) throws IOException {
    Surrogates surrogates = new Surrogates();
    Attempt first = new Attempt(out, surrogates, Set.of());
    try {
      first.write(List.of(), value);
    } catch (IOException | RuntimeException e) {
      if (!first.metUnknownOwner) {
        throw e;
      }
    }
    if (first.metUnknownOwner) {
      out.restart();
      FieldOrder order = FieldOrder.of(value, surrogates);
      new Attempt(out, surrogates, order.owners()).write(order.slots(), value);
    }
  }

  @Override
  public @Nullable Object decode(InputStream bytes) throws IOException, ClassNotFoundException {
    Surrogates surrogates = new Surrogates();
    GraphInput in = new GraphInput(bytes, surrogates);
    for (int slots = in.readInt(); slots > 0; slots--) {
      Object owner = in.readObject();
      surrogates.fieldsOf(owner.getClass()).setReference(owner, in.readInt(), in.readObject());
    }
    return in.readObject();
  }

  /** A stream that fails at a plain object whose fields it was not given. */
  private static final class Attempt extends GraphOutput {
    private final Set<Object> knownOwners;
    private boolean metUnknownOwner;

    Attempt(OutputStream out, Surrogates surrogates, Set<Object> knownOwners) throws IOException {
      super(out, surrogates);
      this.knownOwners = knownOwners;
    }

    void write(List<Slot> slots, @Nullable Object value) throws IOException {
      writeInt(slots.size());
      for (Slot slot : slots) {
        writeObject(slot.owner());
        writeInt(slot.index());
        writeObject(slot.value());
      }
      writeObject(value);
      flush();
    }

    @Override
    Object replaceOwner(Object owner) throws IOException {
      if (!knownOwners.contains(owner)) {
        // The flag outlives an exception that a user's writeObject wraps or swallows.
        metUnknownOwner = true;
        throw new NotSerializableException(
            owner.getClass().getName() + ", of which a new one appeared during serialization");
      }
      return surrogates.of(owner);
    }
  }
}
