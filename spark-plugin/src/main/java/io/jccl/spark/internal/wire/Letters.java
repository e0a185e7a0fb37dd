package io.jccl.spark.internal.wire;

import java.io.Serializable;
import java.nio.ByteBuffer;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Turns what a rank posts to the driver into bytes, and back with the reader's class loader. */
public final class Letters {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.AnyRef();

  private Letters() {}

  public static byte[] seal(Serializable message) {
    ByteBuffer buffer = serializer().serialize(message, ANY);
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }

  public static Object open(byte[] letter) {
    return serializer()
        .deserialize(ByteBuffer.wrap(letter), Thread.currentThread().getContextClassLoader(), ANY);
  }

  /** Java serialization, whatever {@code spark.serializer} says. */
  private static SerializerInstance serializer() {
    return SparkEnv.get().closureSerializer().newInstance();
  }
}
