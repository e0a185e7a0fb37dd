package io.jccl.djl.internal.ml;

import io.jccl.djl.internal.network.Libtorch;
import io.jccl.djl.internal.network.NetworkFormat;
import io.jccl.djl.internal.network.StoredNetwork;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.ml.internal.transform.Head;
import io.jccl.ml.internal.transform.OutputMeaning;
import io.jccl.ml.internal.transform.TrainedModel;
import io.jccl.ml.internal.transform.WeightsBroadcast;
import io.jccl.training.internal.model.CoreCounts;
import io.jccl.training.internal.state.StateArray;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.bytedeco.javacpp.Loader;

/** A trained PyTorch network, as {@code transform} and {@code predict} use it. */
public record TrainedTorchNetwork(TorchModelFile file, List<Head> heads) implements TrainedModel {
  @Override
  public int features() {
    return file.signature().features();
  }

  @Override
  public List<OutputMeaning> meanings() {
    return heads.stream().map(TrainedTorchNetwork::meaningOf).toList();
  }

  private static OutputMeaning meaningOf(Head head) {
    if (!head.classifies()) {
      return OutputMeaning.VALUE;
    }
    return head.outputs() == 1 ? OutputMeaning.SIGMOID : OutputMeaning.SOFTMAX;
  }

  @Override
  public StateArray weights() {
    return new HeapBytes(file.network().content());
  }

  @Override
  public ModelProbe newProbe() {
    return TorchProbe.forScoring(file.network().open());
  }

  @Override
  public Loader loader() {
    return new TorchLoader(file.network().format(), file.network().content().length);
  }

  /** Builds a network of its own for each task, from the broadcast bytes. */
  private record TorchLoader(NetworkFormat format, int contentBytes) implements Loader {
    @Override
    public ModelProbe load(WeightsBroadcast weights, CoreCounts cores) {
      Libtorch.useThreads(cores.granted());
      var received = new HeapBytes(new byte[contentBytes]);
      weights.readInto(received);
      return TorchProbe.forScoring(new StoredNetwork(format, received.content()).open());
    }

    @Override
    public String toString() {
      return format.toString();
    }
  }

  private record HeapBytes(byte[] content) implements StateArray {
    @Override
    public long bytes() {
      return content.length;
    }

    @Override
    public void writeTo(OutputStream out) throws IOException {
      for (int done = 0; done < content.length; done += PIECE_BYTES) {
        out.write(content, done, Math.min(PIECE_BYTES, content.length - done));
      }
    }

    @Override
    public void readFrom(InputStream in) throws IOException {
      new DataInputStream(in).readFully(content);
    }
  }
}
