package io.jccl.djl;

import io.jccl.djl.internal.network.ScriptFormat;
import io.jccl.djl.internal.network.StoredNetwork;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.util.Identifiable;

/** A TorchScript file in Base64. */
final class TorchScriptParam extends Param<String> {
  private static final long serialVersionUID = 1;

  /** The JSON parser of Spark 3.5 may refuse a longer string as it loads. */
  private static final int LONGEST_SAVED_TEXT = 4_000_000;

  TorchScriptParam(Identifiable parent) {
    super(parent, "torchScript", "the network to start from, as a TorchScript file in Base64");
  }

  static StoredNetwork decode(String base64) {
    byte[] file;
    try {
      file = Base64.getDecoder().decode(base64);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          ("torchScript must hold the bytes of a TorchScript file in Base64, but does not (%s). For"
                  + " a path, call setNetwork(TorchNetwork.load(path)).")
              .formatted(e.getMessage()),
          e);
    }
    StoredNetwork.requireWithinLimit(file.length);
    return ScriptFormat.check(file);
  }

  static String encode(StoredNetwork network) {
    if (!(network.format() instanceof ScriptFormat)) {
      throw new IllegalStateException("The network is a DJL Block, which has no TorchScript");
    }
    var file = new ByteArrayOutputStream();
    try {
      new TorchNetwork(network).save(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Base64.getEncoder().encodeToString(file.toByteArray());
  }

  /** Only a grid of Params saves this text. An estimator saves its network as a file. */
  @Override
  public String jsonEncode(String value) {
    if (value.length() > LONGEST_SAVED_TEXT) {
      throw new IllegalArgumentException(
          "A grid of Params can be saved only with networks of up to 3 MB, since Spark could not load it again. Save the best model instead.");
    }
    return super.jsonEncode(value);
  }
}
