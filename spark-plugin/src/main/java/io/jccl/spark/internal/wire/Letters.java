package io.jccl.spark.internal.wire;

/** Serializes the results of the DL4J trainer's ranks. */
public final class Letters {
  private Letters() {}

  public static byte[] seal(Object message) {
    return JavaSerialization.serialize(message);
  }

  public static Object open(byte[] bytes) {
    return JavaSerialization.deserialize(bytes);
  }
}
