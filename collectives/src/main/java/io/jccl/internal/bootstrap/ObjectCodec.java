package io.jccl.internal.bootstrap;

import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** Turns users' objects into bytes and back. The {@code transports} module provides it. */
public interface ObjectCodec {
  int MOST_BYTES = 1 << 30;

  /** A codec for one thread at a time. */
  static ObjectCodec load() {
    return ServiceLoader.load(ObjectCodec.class, ObjectCodec.class.getClassLoader())
        .findFirst()
        .orElseThrow();
  }

  /** Throws {@link IllegalArgumentException} if the object cannot be written, or is too large. */
  byte[] encode(@Nullable Object value);

  @Nullable Object decode(byte[] bytes, int offset, int length);
}
