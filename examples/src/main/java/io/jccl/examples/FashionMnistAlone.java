package io.jccl.examples;

import static io.jccl.examples.FashionMnist.SIDE;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.apache.commons.collections4.ListUtils;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.util.FeatureUtil;

/**
 * The baseline of {@link FashionMnist}: its network in plain DL4J, on batches as large as those of
 * all its ranks together. The argument is the data's folder.
 */
public final class FashionMnistAlone {
  private static final int BATCH_SIZE = FashionMnist.RANKS * FashionMnist.BATCH_SIZE;

  private FashionMnistAlone() {}

  public static void main(String[] args) throws IOException {
    var network = new MultiLayerNetwork(FashionMnist.network());
    network.init();
    List<byte[]> training = FashionMnist.read(Path.of(args[0]), "train");
    for (int epoch = 0; epoch < FashionMnist.EPOCHS; epoch++) {
      Collections.shuffle(training, new Random(epoch));
      ListUtils.partition(training, BATCH_SIZE).forEach(images -> network.fit(batchOf(images)));
      network.incrementEpochCount();
    }
    var score = new Evaluation();
    List<byte[]> test = FashionMnist.read(Path.of(args[0]), "t10k");
    for (List<byte[]> images : ListUtils.partition(test, BATCH_SIZE)) {
      DataSet batch = batchOf(images);
      score.eval(batch.getLabels(), network.output(batch.getFeatures()));
    }
    System.out.printf(
        Locale.ROOT, "accuracy %.3f on %d held-out rows%n", score.accuracy(), test.size());
  }

  private static DataSet batchOf(List<byte[]> images) {
    INDArray pixels =
        Nd4j.create(images.stream().map(FashionMnist::featuresOf).toArray(float[][]::new));
    int[] labels = images.stream().mapToInt(FashionMnist::labelOf).toArray();
    return new DataSet(
        pixels.reshape(images.size(), 1, SIDE, SIDE), FeatureUtil.toOutcomeMatrix(labels, 10));
  }
}
