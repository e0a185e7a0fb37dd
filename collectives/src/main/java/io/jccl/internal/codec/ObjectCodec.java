package io.jccl.internal.codec;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** Turns users' objects into bytes and back. The {@code transports} module provides it. */
public interface ObjectCodec {

  /** The stream that an object's bytes are written to. */
  abstract class Sink extends OutputStream {
    /** Withdraws all bytes written so far, because the codec starts again in another format. */
    public abstract void restart() throws IOException;
  }

  static ObjectCodec load() {
    return ServiceLoader.load(ObjectCodec.class, ObjectCodec.class.getClassLoader())
        .findFirst()
        .orElseThrow();
  }

  /**
   * Encodes an object as at least one byte. The object's own code runs here, and may throw
   * anything.
   */
  void encode(@Nullable Object value, Sink out) throws IOException;

  /** Reads what {@link #encode} wrote, with the classes of the thread's context class loader. */
  @Nullable Object decode(InputStream in) throws IOException, ClassNotFoundException;
}
