package io.jccl.ml.internal.stage;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import org.apache.commons.io.function.IOSupplier;

/** The file in a saved stage's folder that holds a model in its framework's own format. */
public interface ModelFile extends Serializable {
  /** Reads and checks such a file, which it may open more than once. */
  interface Parser<F extends ModelFile> {
    F read(IOSupplier<InputStream> file) throws IOException;
  }

  /** Says that a file is intact, but has a format that this version cannot read. */
  final class LaterFormatException extends IOException {
    private static final long serialVersionUID = 1;

    public LaterFormatException(int version, int supported) {
      super(
          "it has format version %d, and this JCCL reads up to %d. Upgrade JCCL."
              .formatted(version, supported));
    }
  }

  /** Writes the file, and closes the stream. */
  void writeTo(OutputStream file) throws IOException;
}
