package io.jccl.ml.internal.stage;

import static org.apache.commons.lang3.exception.ExceptionUtils.getRootCauseMessage;

import io.jccl.ml.internal.stage.ModelFile.LaterFormatException;
import io.jccl.ml.internal.stage.ModelFile.Parser;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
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
 * ModelFile}. An estimator has that file only for initial weights that are too many for JSON.
 */
public final class StageFolder {
  private static final String NETWORK = "network.zip";

  private StageFolder() {}

  /**
   * Throws for the constructor without arguments, which a model has only so that Spark Connect can
   * list its class. The result has any type, so that the call can be an argument of {@code
   * this(...)}.
   */
  @SuppressWarnings({"TypeParameterUnusedInFormals", "DoNotCallSuggester"})
  public static <T> T refuseEmptyModel() {
    throw new UnsupportedOperationException(
        "A model comes from fit, load or of, and cannot be made empty");
  }

  public static MLWriter writer(Params stage, @Nullable ModelFile network) {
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

  /** Returns a reader of models, which it makes from their uid and their file. */
  public static <M extends Params, F extends ModelFile> MLReader<M> modelReader(
      Class<M> type, Parser<F> parser, BiFunction<String, F, M> constructor) {
    return new MLReader<>() {
      @Override
      public M load(String folder) {
        // The network is read first, as it has the format version, and a later format may have
        // Params that this one lacks.
        F network = networkIn(folder, parser, "model", sparkSession());
        try {
          var metadata = DefaultParamsReader.loadMetadata(folder, sc(), type.getName());
          M model = constructor.apply(metadata.uid(), network);
          metadata.getAndSetParams(model, Option.empty());
          return model;
        } catch (Exception e) {
          String reason = "its metadata is damaged, or of another class: " + getRootCauseMessage(e);
          throw refusal(folder, "model", reason, e);
        }
      }
    };
  }

  /**
   * Returns a reader of estimators, which get the folder's file as the value of this Param if that
   * was set.
   */
  public static <E extends Params> MLReader<E> estimatorReader(
      Function<E, Param<List<Serializable>>> param, Parser<?> parser) {
    return estimatorReader(
        estimator -> estimator.isSet(param.apply(estimator)),
        parser,
        (estimator, file) -> estimator.set(param.apply(estimator), List.of(file)));
  }

  /**
   * Returns a reader of estimators, which gives the folder's file to those whose Params say that
   * there is one.
   */
  public static <E extends Params, F extends ModelFile> MLReader<E> estimatorReader(
      Predicate<E> hasFile, Parser<F> parser, BiConsumer<E, F> setFile) {
    return new DefaultParamsReader<>() {
      @Override
      public E load(String folder) {
        E estimator = super.load(folder);
        if (hasFile.test(estimator)) {
          setFile.accept(estimator, networkIn(folder, parser, "estimator", sparkSession()));
        }
        return estimator;
      }
    };
  }

  private static <F extends ModelFile> F networkIn(
      String folder, Parser<F> parser, String kind, SparkSession spark) {
    var file = new Path(folder, NETWORK);
    try {
      FileSystem system = fileSystem(file, spark);
      return parser.read(() -> system.open(file));
    } catch (FileNotFoundException e) {
      throw refusal(folder, kind, "there is no " + NETWORK + " in it", e);
    } catch (LaterFormatException e) {
      throw refusal(folder, kind, String.valueOf(e.getMessage()), e);
    } catch (IOException | RuntimeException e) {
      throw refusal(
          folder, kind, NETWORK + " is damaged or unreadable: " + getRootCauseMessage(e), e);
    }
  }

  private static FileSystem fileSystem(Path file, SparkSession spark) throws IOException {
    Configuration hadoop = spark.sessionState().newHadoopConf();
    return isOnDriversDisk() ? FileSystem.getLocal(hadoop) : file.getFileSystem(hadoop);
  }

  /**
   * Returns whether this thread works for the model cache of a Spark Connect server, whose paths
   * mean the driver's own disk whatever the default file system is. Spark has that mode from 4.1
   * on.
   */
  private static boolean isOnDriversDisk() {
    try {
      Object mode =
          Class.forName("org.apache.spark.ml.util.ReadWriteUtils")
              .getMethod("localSavingModeState")
              .invoke(null);
      return Boolean.TRUE.equals(((ThreadLocal<?>) mode).get());
    } catch (ReflectiveOperationException earlierSpark) {
      return false;
    }
  }

  private static IllegalArgumentException refusal(
      String folder, String kind, String reason, Exception cause) {
    return new IllegalArgumentException(
        "Cannot load the %s in %s: %s".formatted(kind, folder, reason), cause);
  }
}
