package io.jccl.transports.objects;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Java serialization that writes a {@link Surrogate} for each object that it would refuse. */
abstract class GraphOutput extends ObjectOutputStream {
  final Surrogates surrogates;

  GraphOutput(OutputStream out, Surrogates surrogates) throws IOException {
    super(out);
    this.surrogates = surrogates;
    enableReplaceObject(true);
  }

  @Override
  protected @Nullable Object replaceObject(@Nullable Object object) throws IOException {
    if (object == null) {
      return null;
    }
    return surrogates.isOwner(object) ? replaceOwner(object) : surrogates.of(object);
  }

  /**
   * Returns what to write for an owner, which is an object that is not {@code Serializable} and
   * that has reference fields. Its surrogate leaves those out, and {@link SerializationCodec}
   * writes them separately.
   */
  abstract @Nullable Object replaceOwner(Object owner) throws IOException;
}
