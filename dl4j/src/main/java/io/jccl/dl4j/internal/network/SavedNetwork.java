package io.jccl.dl4j.internal.network;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import org.deeplearning4j.util.ModelSerializer;

/** A network with its updater state and counts, in DL4J's file format, to travel between JVMs. */
public record SavedNetwork(Network.Kind kind, byte[] bytes) implements Serializable {
  public static SavedNetwork of(Network network) {
    var bytes = new ByteArrayOutputStream();
    try {
      ModelSerializer.writeModel(network.model(), bytes, /* saveUpdater= */ true);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new SavedNetwork(network.kind(), bytes.toByteArray());
  }

  public Network restore() {
    try {
      return kind.read(new ByteArrayInputStream(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
