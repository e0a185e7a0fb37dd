package io.jccl.dl4j.internal.ml;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.function.BiFunction;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.SparkSession;
import scala.Option;

/** A saved model: Spark's own metadata, which has the Params, beside a {@link NetworkFile}. */
public final class ModelFolder {
  private static final String NETWORK = "network.zip";

  private ModelFolder() {}

  public static MLWriter writer(Params model, NetworkFile network) {
    return new DefaultParamsWriter(model) {
      @Override
      public void saveImpl(String folder) {
        var file = new Path(folder, NETWORK);
        try (OutputStream out = fileSystem(file, sparkSession()).create(file, false)) {
          out.write(network.bytes());
        } catch (IOException e) {
          throw new UncheckedIOException("Cannot write " + file + ": " + e.getMessage(), e);
        }
        super.saveImpl(folder);
      }
    };
  }

  /** The constructor takes the uid. */
  public static <M extends Params> MLReader<M> reader(
      Class<M> type, BiFunction<String, NetworkFile, M> constructor) {
    return new MLReader<>() {
      @Override
      public M load(String folder) {
        // The network goes first: it has the format version, and a later format may have new
        // Params.
        NetworkFile network = networkIn(folder, sparkSession());
        try {
          var metadata = DefaultParamsReader.loadMetadata(folder, sc(), type.getName());
          M model = constructor.apply(metadata.uid(), network);
          metadata.getAndSetParams(model, Option.empty());
          return model;
        } catch (Exception e) {
          throw refusal(folder, "its metadata is damaged, or of another class: " + causeOf(e), e);
        }
      }
    };
  }

  private static NetworkFile networkIn(String folder, SparkSession spark) {
    var file = new Path(folder, NETWORK);
    try (InputStream in = fileSystem(file, spark).open(file)) {
      return NetworkFile.read(in.readAllBytes());
    } catch (FileNotFoundException e) {
      throw refusal(folder, "there is no " + NETWORK + " in it", e);
    } catch (NetworkFile.LaterFormatException e) {
      throw refusal(folder, String.valueOf(e.getMessage()), e);
    } catch (IOException | RuntimeException e) {
      throw refusal(folder, NETWORK + " is damaged or unreadable: " + causeOf(e), e);
    }
  }

  private static FileSystem fileSystem(Path file, SparkSession spark) throws IOException {
    return file.getFileSystem(spark.sessionState().newHadoopConf());
  }

  private static String causeOf(Exception e) {
    return ExceptionUtils.getRootCauseMessage(e);
  }

  private static IllegalArgumentException refusal(String folder, String reason, Exception cause) {
    return new IllegalArgumentException(
        "Cannot load the model in " + folder + ": " + reason, cause);
  }
}
