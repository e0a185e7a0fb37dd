package io.jccl.transports.bootstrap;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Registration;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.serializers.MapSerializer;
import com.esotericsoftware.kryo.util.DefaultClassResolver;
import java.util.HashMap;
import java.util.Map;

/**
 * Kryo for bytes from the network: it checks every length, loads no class by name, and limits the
 * depth of nesting.
 */
final class RestrictedKryo extends Kryo {
  private static final int MAX_DEPTH = 16;

  RestrictedKryo() {
    super(new NamelessResolver(), null);
    setRegistrationRequired(true);
    setMaxDepth(MAX_DEPTH);
    addDefaultSerializer(HashMap.class, new UnsizedMaps());
  }

  Object read(byte[] bytes) {
    return readClassAndObject(new CountingInput(bytes));
  }

  private static final class NamelessResolver extends DefaultClassResolver {
    @Override
    protected Registration readName(Input input) {
      throw new KryoException("a class that is not registered");
    }
  }

  /** Ignores the size that a message claims for a map, which Kryo would allocate at once. */
  private static final class UnsizedMaps extends MapSerializer<Map<?, ?>> {
    @Override
    protected Map<?, ?> create(Kryo kryo, Input input, Class<? extends Map<?, ?>> type, int size) {
      return new HashMap<>();
    }
  }

  /**
   * Bounds the sum of the lengths in a message, since Kryo allocates memory for whatever length it
   * reads. In a valid message each item takes at least a byte, and Kryo writes a length plus one to
   * tell it from null, so the sum stays under twice the message's size.
   */
  private static final class CountingInput extends Input {
    private long itemsLeft;

    CountingInput(byte[] bytes) {
      super(bytes);
      itemsLeft = 2L * bytes.length;
    }

    private int counted(int length) {
      itemsLeft -= length;
      if (length < 0 || itemsLeft < 0) {
        throw new KryoException("a length of " + length + " is more than the message holds");
      }
      return length;
    }

    /** Kryo reads the length of a string or of a collection with this method. */
    @Override
    public int readVarIntFlag(boolean optimizePositive) {
      return counted(super.readVarIntFlag(optimizePositive));
    }

    @Override
    public byte[] readBytes(int length) {
      return super.readBytes(counted(length));
    }

    @Override
    public long[] readLongs(int length) {
      return super.readLongs(counted(length));
    }

    @Override
    public long[] readLongs(int length, boolean optimizePositive) {
      return super.readLongs(counted(length), optimizePositive);
    }
  }
}
