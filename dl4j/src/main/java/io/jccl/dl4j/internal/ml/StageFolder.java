package io.jccl.dl4j.internal.ml;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * A saved model or estimator: Spark's own metadata, which has the Params, beside a {@link
 * NetworkFile}. An estimator has that file only for initial weights that are too many for JSON.
 */
public final class StageFolder {
  private static final String NETWORK = "network.zip";

  private StageFolder() {}

  public static MLWriter writer(Params stage, @Nullable NetworkFile network) {
    return new DefaultParamsWriter(stage) {
      @Override
      public void saveImpl(String folder) {
        if (network != null) {
          var file = new Path(folder, NETWORK);
          try {
            network.writeTo(fileSystem(file, sparkSession()).create(file, false));
          } catch (IOException e) {
            throw new UncheckedIOException("Cannot write " + file + ": " + e.getMessage(), e);
          }
        }
        super.saveImpl(folder);
      }
    };
  }

  /** The constructor takes the uid. */
  public static <M extends Params> MLReader<M> modelReader(
      Class<M> type, BiFunction<String, NetworkFile, M> constructor) {
    return new MLReader<>() {
      @Override
      public M load(String folder) {
        // The network is read first, as it has the format version, and a later format may have
        // Params that this one lacks.
        NetworkFile network = networkIn(folder, "model", sparkSession());
        try {
          var metadata = DefaultParamsReader.loadMetadata(folder, sc(), type.getName());
          M model = constructor.apply(metadata.uid(), network);
          metadata.getAndSetParams(model, Option.empty());
          return model;
        } catch (Exception e) {
          String reason = "its metadata is damaged, or of another class: " + causeOf(e);
          throw refusal(folder, "model", reason, e);
        }
      }
    };
  }

  /** The estimator gets the folder's network as the value of this Param, if that was set. */
  public static <E extends Params> MLReader<E> estimatorReader(
      Function<E, Param<List<NetworkFile>>> param) {
    return new DefaultParamsReader<>() {
      @Override
      public E load(String folder) {
        E estimator = super.load(folder);
        if (estimator.isSet(param.apply(estimator))) {
          estimator.set(
              param.apply(estimator), List.of(networkIn(folder, "estimator", sparkSession())));
        }
        return estimator;
      }
    };
  }

  private static NetworkFile networkIn(String folder, String kind, SparkSession spark) {
    var file = new Path(folder, NETWORK);
    try {
      FileSystem system = fileSystem(file, spark);
      return NetworkFile.read(() -> system.open(file));
    } catch (FileNotFoundException e) {
      throw refusal(folder, kind, "there is no " + NETWORK + " in it", e);
    } catch (NetworkFile.LaterFormatException e) {
      throw refusal(folder, kind, String.valueOf(e.getMessage()), e);
    } catch (IOException | RuntimeException e) {
      throw refusal(folder, kind, NETWORK + " is damaged or unreadable: " + causeOf(e), e);
    }
  }

  private static FileSystem fileSystem(Path file, SparkSession spark) throws IOException {
    return file.getFileSystem(spark.sessionState().newHadoopConf());
  }

  private static String causeOf(Exception e) {
    return ExceptionUtils.getRootCauseMessage(e);
  }

  private static IllegalArgumentException refusal(
      String folder, String kind, String reason, Exception cause) {
    return new IllegalArgumentException(
        "Cannot load the %s in %s: %s".formatted(kind, folder, reason), cause);
  }
}
