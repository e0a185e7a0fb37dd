package io.jccl.djl.internal.ml;

import ai.djl.nn.Block;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputFilter.Status;
import java.io.Serializable;
import java.lang.invoke.SerializedLambda;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.io.input.ClassLoaderObjectInputStream;
import org.apache.commons.lang3.ClassUtils;
import org.apache.commons.lang3.SerializationUtils;
import org.jspecify.annotations.Nullable;

/**
 * Saves the supplier of a Block, which is code, by Java's serialization. Reading makes only
 * suppliers, strings and numbers, so a saved model cannot make objects of arbitrary classes.
 */
final class SupplierBytes {
  private static final Set<Class<?>> ALLOWED =
      Set.of(SerializedLambda.class, Object.class, String.class, Number.class);

  private SupplierBytes() {}

  /** Throws if the supplier could not be read again, since a model would be lost otherwise. */
  static byte[] write(Supplier<Block> supplier) throws IOException {
    byte[] bytes = SerializationUtils.serialize((Serializable) supplier);
    read(bytes);
    return bytes;
  }

  @SuppressWarnings("unchecked") // A supplier of anything else fails when its Block is built.
  static Supplier<Block> read(byte[] bytes) throws IOException {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    try (var in = new ClassLoaderObjectInputStream(loader, new ByteArrayInputStream(bytes))) {
      in.setObjectInputFilter(
          found -> isAllowed(found.serialClass()) ? Status.ALLOWED : Status.REJECTED);
      return (Supplier<Block>) in.readObject();
    } catch (InvalidClassException e) {
      throw new IOException(
          "the supplier of its Block holds more than strings and numbers, or its class has changed: "
              + e.getMessage());
    } catch (ClassNotFoundException e) {
      throw new IOException("the class that builds its Block is missing: " + e.getMessage());
    }
  }

  private static boolean isAllowed(@Nullable Class<?> type) {
    if (type == null || ALLOWED.contains(type) || ClassUtils.isPrimitiveOrWrapper(type)) {
      return true;
    }
    return type.isArray()
        ? isAllowed(type.getComponentType())
        : Supplier.class.isAssignableFrom(type) || hasSerializableLambdas(type);
  }

  /** A lambda's bytes name the class that it is written in, which has this method to rebuild it. */
  private static boolean hasSerializableLambdas(Class<?> type) {
    return Stream.of(type.getDeclaredMethods())
        .anyMatch(method -> method.getName().equals("$deserializeLambda$"));
  }
}
