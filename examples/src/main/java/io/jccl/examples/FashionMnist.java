package io.jccl.examples;

import io.jccl.dl4j.Dl4jClassificationModel;
import io.jccl.dl4j.Dl4jClassifier;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.schedule.MapSchedule;
import org.nd4j.linalg.schedule.ScheduleType;

/**
 * Trains a small convolutional network on Zalando's Fashion-MNIST. Its arguments are the folder of
 * the four gzipped IDX files, and the report to write.
 */
public final class FashionMnist {
  static final int SIDE = 28;
  static final int RANKS = 2;
  static final int BATCH_SIZE = 64;
  static final int EPOCHS = 3;

  private FashionMnist() {}

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("fashion-mnist").getOrCreate()) {
      Dl4jClassificationModel model =
          new Dl4jClassifier()
              .setNetwork(network())
              .setInputShape(1, SIDE, SIDE)
              .setRanks(RANKS)
              .setBatchSize(BATCH_SIZE)
              .setEpochs(EPOCHS)
              .fit(frameOf(spark, read(Path.of(args[0]), "train")));
      Results.print(model, frameOf(spark, read(Path.of(args[0]), "t10k")), Path.of(args[1]));
    }
  }

  static MultiLayerConfiguration network() {
    return new NeuralNetConfiguration.Builder()
        .seed(1)
        .weightInit(WeightInit.RELU)
        .activation(Activation.RELU)
        .updater(new Adam(new MapSchedule(ScheduleType.EPOCH, Map.of(0, 4e-3, EPOCHS - 1, 6e-4))))
        .list(
            new ConvolutionLayer.Builder(4, 4).stride(2, 2).nOut(12).build(),
            new DenseLayer.Builder().nOut(64).build(),
            new OutputLayer.Builder().nOut(10).activation(Activation.SOFTMAX).build())
        .setInputType(InputType.convolutional(SIDE, SIDE, 1))
        .build();
  }

  /** Reads the part "train" or "t10k". Each array holds an image's pixels, and then its class. */
  public static List<byte[]> read(Path folder, String part) throws IOException {
    try (DataInputStream pixels = open(folder.resolve(part + "-images-idx3-ubyte.gz"));
        DataInputStream labels = open(folder.resolve(part + "-labels-idx1-ubyte.gz"))) {
      pixels.skipNBytes(16);
      labels.skipNBytes(4);
      List<byte[]> images = new ArrayList<>();
      for (int left = labels.readInt(); left > 0; left--) {
        byte[] image = new byte[SIDE * SIDE + 1];
        pixels.readFully(image, 0, SIDE * SIDE);
        image[SIDE * SIDE] = labels.readByte();
        images.add(image);
      }
      return images;
    }
  }

  private static DataInputStream open(Path file) throws IOException {
    return new DataInputStream(new GZIPInputStream(Files.newInputStream(file)));
  }

  public static float[] featuresOf(byte[] image) {
    float[] features = new float[SIDE * SIDE];
    for (int i = 0; i < features.length; i++) {
      features[i] = Byte.toUnsignedInt(image[i]) / 255f;
    }
    return features;
  }

  public static int labelOf(byte[] image) {
    return image[SIDE * SIDE];
  }

  public static Dataset<Row> frameOf(SparkSession spark, List<byte[]> images) {
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(images, RANKS)
            .map(image -> RowFactory.create(featuresOf(image), labelOf(image))),
        StructType.fromDDL("features array<float>, label int"));
  }
}
