package io.jccl.transports.objects;

import java.io.IOException;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.reflect.Constructor;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.jspecify.annotations.Nullable;

/** What travels in the place of an object that Java serialization cannot write, or not well. */
interface Surrogate extends Serializable {
  Object restore(Surrogates surrogates) throws IOException;

  /**
   * A Scala {@code object}, which is restored as the receiving JVM's own singleton. Calling its
   * constructor would replace that singleton for the whole JVM.
   */
  record OfScalaObject(Class<?> type) implements Surrogate {
    static final String INSTANCE_FIELD = "MODULE$";

    @Override
    public Object restore(Surrogates surrogates) throws IOException {
      try {
        return FieldUtils.readDeclaredStaticField(type, INSTANCE_FIELD, true);
      } catch (IllegalAccessException e) {
        throw new IOException(e);
      }
    }
  }

  /** An {@link Optional}, whose field is closed to reflection. */
  record OfOptional(@Nullable Object value) implements Surrogate {
    @Override
    public Object restore(Surrogates surrogates) {
      return Optional.ofNullable(value);
    }
  }

  /** A plain record, which only its constructor can fill. */
  record OfRecord(Class<?> type, @Nullable Object[] components) implements Surrogate {
    static OfRecord of(Object record) throws IOException {
      List<@Nullable Object> components = new ArrayList<>();
      for (RecordComponent component : record.getClass().getRecordComponents()) {
        try {
          components.add(FieldUtils.readDeclaredField(record, component.getName(), true));
        } catch (IllegalAccessException e) {
          throw new IOException(e);
        }
      }
      return new OfRecord(record.getClass(), components.toArray());
    }

    @Override
    public Object restore(Surrogates surrogates) throws IOException {
      try {
        Constructor<?> canonical =
            type.getDeclaredConstructor(
                Arrays.stream(type.getRecordComponents())
                    .map(RecordComponent::getType)
                    .toArray(Class<?>[]::new));
        canonical.setAccessible(true);
        return canonical.newInstance(components);
      } catch (ReflectiveOperationException e) {
        throw (IOException) new InvalidObjectException(type.getName()).initCause(e);
      }
    }
  }

  /** A plain object with the values of its primitive fields. */
  record OfFields(Class<?> type, byte[] primitives) implements Surrogate {
    @Override
    public Object restore(Surrogates surrogates) throws IOException {
      return surrogates.fieldsOf(type).newInstance(primitives);
    }
  }

  /** An object for whose class Kryo has a serializer, such as a {@code Charset}. */
  record OfKryo(Class<?> type, byte[] bytes) implements Surrogate {
    @Override
    public Object restore(Surrogates surrogates) {
      return surrogates.kryo().fromBytes(bytes, type);
    }
  }

  /**
   * A long string, written in segments. Java would read it into a buffer that doubles, at up to
   * four times its size.
   */
  final class OfLongString implements Surrogate {
    static final int MIN_CHARS = 1 << 20;

    private static final long serialVersionUID = 1;

    /** At three bytes a character, this many fit the 64 KiB that {@code writeUTF} takes. */
    private static final int SEGMENT_CHARS = 1 << 14;

    private transient String text;

    OfLongString(String text) {
      this.text = text;
    }

    private void writeObject(ObjectOutputStream out) throws IOException {
      out.defaultWriteObject();
      for (int at = 0; at < text.length(); ) {
        String segment = text.substring(at, at + Math.min(SEGMENT_CHARS, text.length() - at));
        out.writeUTF(segment);
        at += segment.length();
      }
      out.writeUTF("");
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      in.defaultReadObject();
      List<String> segments = new ArrayList<>();
      for (String segment = in.readUTF(); !segment.isEmpty(); segment = in.readUTF()) {
        segments.add(segment);
      }
      text = String.join("", segments);
    }

    @Override
    public Object restore(Surrogates surrogates) {
      return text;
    }
  }
}
