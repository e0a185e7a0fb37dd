package io.jccl.transports.objects;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.CollectionSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import com.esotericsoftware.kryo.serializers.MapSerializer;
import com.esotericsoftware.kryo.util.DefaultInstantiatorStrategy;
import io.jccl.internal.bootstrap.ObjectCodec;
import java.io.Serializable;
import java.lang.reflect.Modifier;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.objenesis.strategy.StdInstantiatorStrategy;

/** Takes any class, unregistered: its bytes come only from ranks that have proved the secret. */
public final class KryoCodec implements ObjectCodec {

  @Override
  public byte[] encode(@Nullable Object value) {
    try {
      Output output = new Output(1024, MOST_BYTES);
      new UserKryo().writeClassAndObject(output, value);
      return output.toBytes();
    } catch (RuntimeException | StackOverflowError e) {
      throw new IllegalArgumentException(
          "cannot serialize a %s into at most 1 GiB: %s"
              .formatted(Objects.requireNonNull(value).getClass().getName(), e.getMessage()),
          e);
    }
  }

  @Override
  public @Nullable Object decode(byte[] bytes, int offset, int length) {
    return new UserKryo().readClassAndObject(new Input(bytes, offset, length));
  }

  private static final class UserKryo extends Kryo {
    UserKryo() {
      setRegistrationRequired(false);
      setReferences(true);
      setInstantiatorStrategy(new DefaultInstantiatorStrategy(new StdInstantiatorStrategy()));
      ClassLoader userLoader = Thread.currentThread().getContextClassLoader();
      if (userLoader != null) {
        setClassLoader(userLoader);
      }
    }

    /** The JDK's private collections, such as unmodifiable views, cannot be built by adding. */
    @Override
    public Serializer<?> getDefaultSerializer(@SuppressWarnings("rawtypes") Class type) {
      Serializer<?> usual = super.getDefaultSerializer(type);
      boolean builtByAdding =
          usual.getClass() == CollectionSerializer.class || usual.getClass() == MapSerializer.class;
      boolean hidden = !Modifier.isPublic(type.getModifiers());
      return builtByAdding && hidden && isSerializableOfJdk(type) ? new JavaSerializer() : usual;
    }

    /** The JDK's fields are closed to reflection. */
    @Override
    protected Serializer<?> newDefaultSerializer(@SuppressWarnings("rawtypes") Class type) {
      return isSerializableOfJdk(type) ? new JavaSerializer() : super.newDefaultSerializer(type);
    }

    private static boolean isSerializableOfJdk(Class<?> type) {
      return type.getName().startsWith("java.") && Serializable.class.isAssignableFrom(type);
    }
  }
}
