package io.jccl.transports.objects;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.util.DefaultInstantiatorStrategy;
import io.jccl.internal.codec.ObjectCodec;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;
import org.objenesis.strategy.StdInstantiatorStrategy;

/**
 * Kryo, confined to classes that are not {@code Serializable} and that it has a serializer for:
 * some of the JDK's, and users' that are {@code KryoSerializable}. Any other object that such a
 * serializer writes goes back to the {@link SerializationCodec}, because Kryo would ignore its
 * serialization methods.
 */
final class PlainKryo extends Kryo {
  PlainKryo() {
    setRegistrationRequired(false);
    setReferences(true);
    setInstantiatorStrategy(new DefaultInstantiatorStrategy(new StdInstantiatorStrategy()));
    ClassLoader userLoader = Thread.currentThread().getContextClassLoader();
    if (userLoader != null) {
      setClassLoader(userLoader);
    }
  }

  boolean hasSerializerFor(Class<?> type) {
    return !(getDefaultSerializer(type) instanceof CodecSerializer);
  }

  byte[] toBytes(Object object) {
    Output output = new Output(64, -1);
    writeObject(output, object);
    return output.toBytes();
  }

  Object fromBytes(byte[] bytes, Class<?> type) {
    return readObject(new Input(bytes), type);
  }

  @Override
  public Serializer<?> getDefaultSerializer(@SuppressWarnings("rawtypes") Class type) {
    return Serializable.class.isAssignableFrom(type)
        ? new CodecSerializer()
        : super.getDefaultSerializer(type);
  }

  @Override
  protected Serializer<?> newDefaultSerializer(@SuppressWarnings("rawtypes") Class type) {
    return new CodecSerializer();
  }

  private static final class CodecSerializer extends Serializer<Object> {
    @Override
    public void write(Kryo kryo, Output output, Object object) {
      Output nested = new Output(256, -1);
      try {
        new SerializationCodec()
            .encode(
                object,
                new ObjectCodec.Sink() {
                  @Override
                  public void write(int oneByte) {
                    nested.write(oneByte);
                  }

                  @Override
                  public void write(byte[] bytes, int offset, int length) {
                    nested.write(bytes, offset, length);
                  }

                  @Override
                  public void restart() {
                    nested.reset();
                  }
                });
      } catch (IOException e) {
        throw new KryoException(e);
      }
      output.writeInt(nested.position());
      output.writeBytes(nested.getBuffer(), 0, nested.position());
    }

    @Override
    public @Nullable Object read(Kryo kryo, Input input, Class<?> type) {
      try {
        return new SerializationCodec()
            .decode(new ByteArrayInputStream(input.readBytes(input.readInt())));
      } catch (IOException | ClassNotFoundException e) {
        throw new KryoException(e);
      }
    }
  }
}
