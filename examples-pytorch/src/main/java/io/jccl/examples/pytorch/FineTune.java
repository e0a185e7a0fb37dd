package io.jccl.examples.pytorch;

import io.jccl.djl.TorchClassificationModel;
import io.jccl.djl.TorchClassifier;
import io.jccl.djl.TorchNetwork;
import io.jccl.examples.FashionMnist;
import io.jccl.examples.Results;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Fine-tunes a TorchScript network on Fashion-MNIST. Its arguments are the folder of the four
 * gzipped IDX files, the file that {@code pretrain.py} has written, the TorchScript file to write,
 * and the report to write.
 */
public final class FineTune {
  private FineTune() {}

  public static void main(String[] args) throws IOException {
    Path data = Path.of(args[0]);
    TorchNetwork pretrained = TorchNetwork.load(Path.of(args[1]));
    try (SparkSession spark = SparkSession.builder().appName("fine-tune").getOrCreate()) {
      TorchClassificationModel model =
          new TorchClassifier()
              .setNetwork(pretrained)
              .setInputShape(1, 28, 28)
              .setOptimizer("adamw")
              .setRanks(2)
              .setBatchSize(64)
              .setEpochs(2)
              .fit(FashionMnist.frameOf(spark, FashionMnist.read(data, "train")));
      model.network().save(Path.of(args[2]));

      Dataset<Row> test = FashionMnist.frameOf(spark, FashionMnist.read(data, "t10k"));
      Results.print(model, test, Path.of(args[3]));
    }
  }
}
