package io.jccl.transports.objects;

import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.io.IOException;
import java.io.NotSerializableException;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.jspecify.annotations.Nullable;

/**
 * The fields that are copied from a <em>plain</em> object, which is one that is not {@code
 * Serializable}. They are all its fields that are neither static nor transient.
 */
final class PlainFields {
  private final Class<?> type;
  private final PlainKryo kryo;
  private final List<Field> primitives = new ArrayList<>();
  private final List<Field> references = new ArrayList<>();

  PlainFields(Class<?> type, PlainKryo kryo) throws NotSerializableException {
    this.type = type;
    this.kryo = kryo;
    if (type.isHidden()) {
      throw refusal("a lambda whose interface does not extend Serializable");
    }
    // Threads and class loaders are refused by type. Spark opens java.lang to reflection, so the
    // check below that all fields are accessible would not refuse them.
    if (Thread.class.isAssignableFrom(type) || ClassLoader.class.isAssignableFrom(type)) {
      throw refusal("which has a meaning only in its own process");
    }
    List<Field> all = new ArrayList<>(FieldUtils.getAllFieldsList(type));
    // Reflection promises no order, and the ranks must agree on one.
    all.sort(Comparator.comparing(Field::getName));
    for (Field field : all) {
      if (Modifier.isStatic(field.getModifiers()) || Modifier.isTransient(field.getModifiers())) {
        continue;
      }
      if (!field.trySetAccessible()) {
        throw refusal("which is not Serializable and whose fields are closed to reflection");
      }
      (field.getType().isPrimitive() ? primitives : references).add(field);
    }
  }

  private NotSerializableException refusal(String reason) {
    return new NotSerializableException(type.getName() + ", " + reason);
  }

  byte[] primitivesOf(Object object) throws IOException {
    Output output = new Output(32, -1);
    for (Field field : primitives) {
      kryo.writeObject(output, get(field, object));
    }
    return output.toBytes();
  }

  /** Makes an object with the given primitive fields, by its empty constructor if it has one. */
  Object newInstance(byte[] primitiveBytes) throws IOException {
    Object object = kryo.newInstance(type);
    Input input = new Input(primitiveBytes);
    for (Field field : primitives) {
      set(field, object, kryo.readObject(input, field.getType()));
    }
    return object;
  }

  int referenceCount() {
    return references.size();
  }

  @Nullable Object reference(Object owner, int index) throws IOException {
    return get(references.get(index), owner);
  }

  void setReference(Object owner, int index, @Nullable Object value) throws IOException {
    set(references.get(index), owner, value);
  }

  private static @Nullable Object get(Field field, Object owner) throws IOException {
    try {
      return field.get(owner);
    } catch (IllegalAccessException e) {
      throw new IOException(e);
    }
  }

  private static void set(Field field, Object owner, @Nullable Object value) throws IOException {
    try {
      field.set(owner, value);
    } catch (IllegalAccessException e) {
      throw new IOException(e);
    }
  }
}
