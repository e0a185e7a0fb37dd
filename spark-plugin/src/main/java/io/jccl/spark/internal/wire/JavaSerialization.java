package io.jccl.spark.internal.wire;

import java.nio.ByteBuffer;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Serializes what ranks send to the driver, whatever {@code spark.serializer} says. It reads with
 * the calling thread's class loader, which knows the application's classes.
 */
public final class JavaSerialization {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.AnyRef();

  private JavaSerialization() {}

  public static byte[] serialize(Object message) {
    ByteBuffer buffer = serializer().serialize(message, ANY);
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }

  public static Object deserialize(byte[] bytes) {
    return serializer()
        .deserialize(ByteBuffer.wrap(bytes), Thread.currentThread().getContextClassLoader(), ANY);
  }

  /** Spark's serializer for closures is always Java's. */
  private static SerializerInstance serializer() {
    return SparkEnv.get().closureSerializer().newInstance();
  }
}
