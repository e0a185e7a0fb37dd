package io.jccl.spark.internal.wire;

import java.net.URL;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds the ways of splitting JCCL's and DL4J's jars between Spark's own class path and {@code
 * --jars} under which training cannot work. A class on Spark's class path cannot see into {@code
 * --jars}, and the JVM binds native code to one class loader. The errors that follow from either
 * name no jar.
 */
public final class ClassPathLayout {
  private static final String PLATFORM =
      "amd64".equals(System.getProperty("os.arch")) ? "/linux-x86_64/" : "/linux-arm64/";

  private static final String PLUGIN = "io.jccl.spark.JcclPlugin";
  private static final String TRAINER = "io.jccl.dl4j.internal.replica.Nd4jThreads";
  private static final String SPARK_ML = "io.jccl.ml.internal.stage.EarlyUid";
  private static final String TRAINING = "io.jccl.training.internal.state.StateArray";
  private static final String DL4J = "org.deeplearning4j.nn.api.Model";
  private static final String ND4J = "org.nd4j.linalg.factory.Nd4j";
  private static final String ND4J_CPU = "org.nd4j.linalg.cpu.nativecpu.bindings.Nd4jCpu";
  private static final String OPENBLAS = "org.bytedeco.openblas.presets.openblas_nolapack";
  private static final String JAVACPP = "org.bytedeco.javacpp.Pointer";

  /** The class named {@code className} must be able to load {@code resource} from another jar. */
  private record Need(String className, String resource) {}

  private static final List<Need> NEEDS =
      List.of(
          new Need(TRAINER, fileOf(PLUGIN)),
          new Need(TRAINER, fileOf(DL4J)),
          new Need(TRAINER, fileOf(SPARK_ML)),
          new Need(TRAINER, fileOf(TRAINING)),
          new Need(SPARK_ML, fileOf(PLUGIN)),
          new Need(SPARK_ML, fileOf(TRAINING)),
          new Need(TRAINING, fileOf(PLUGIN)),
          new Need(DL4J, fileOf(ND4J)),
          new Need(ND4J, fileOf(JAVACPP)),
          new Need(JAVACPP, libraryBeside(JAVACPP, "jnijavacpp")),
          new Need(ND4J_CPU, libraryBeside(ND4J_CPU, "jnind4jcpu")),
          new Need(OPENBLAS, libraryBeside("org.bytedeco.openblas.global", "jniopenblas")));

  private ClassPathLayout() {}

  /**
   * Returns what keeps training from working in this JVM, with the fix. It initializes no class,
   * and a jar that is not there at all is no concern of it.
   *
   * @param application the loader of the application's own classes
   */
  public static Optional<String> problem(ClassLoader application) {
    for (Need need : NEEDS) {
      Class<?> user = find(need.className, application);
      URL needed = application.getResource(need.resource);
      if (user != null && needed != null && user.getResource("/" + need.resource) == null) {
        return Optional.of(
            ("%s is on Spark's own class path, from where it cannot load %s in --jars. Give all of"
                    + " JCCL's and DL4J's jars in --jars, and remove them from SPARK_HOME/jars and"
                    + " extraClassPath; or put them all there.")
                .formatted(jarOf(user), jarOf(needed)));
      }
    }
    return twoCopies(JAVACPP, TRAINER, ND4J, application);
  }

  /**
   * Returns a problem if the classes {@code first} and {@code second} see different copies of the
   * class {@code shared}. They pass each other objects of that class, so they must get it from the
   * same class loader.
   */
  private static Optional<String> twoCopies(
      String shared, String first, String second, ClassLoader application) {
    Class<?> one = find(first, application);
    Class<?> other = one == null ? null : find(second, one.getClassLoader());
    if (one == null || other == null) {
      return Optional.empty();
    }
    Class<?> ofOne = find(shared, one.getClassLoader());
    Class<?> ofOther = find(shared, other.getClassLoader());
    return ofOne == null || ofOther == null || ofOne == ofOther
        ? Optional.empty()
        : Optional.of(
            ("With userClassPathFirst, %s takes JavaCPP from %s, but %s on Spark's own class path"
                    + " takes it from %s. Give DL4J's and ND4J's jars in --jars too, or turn"
                    + " userClassPathFirst off.")
                .formatted(jarOf(one), jarOf(ofOne), jarOf(other), jarOf(ofOther)));
  }

  private static @Nullable Class<?> find(String className, ClassLoader loader) {
    try {
      return loader.loadClass(className);
    } catch (ClassNotFoundException | LinkageError absent) {
      return null;
    }
  }

  private static String fileOf(String className) {
    return className.replace('.', '/') + ".class";
  }

  /** JavaCPP keeps a native library in a folder named for the platform, within its package. */
  private static String libraryBeside(String className, String library) {
    String folder = className.substring(0, className.lastIndexOf('.')).replace('.', '/');
    return folder + PLATFORM + "lib" + library + ".so";
  }

  private static String jarOf(Class<?> type) {
    return jarOf(type.getResource("/" + fileOf(type.getName())));
  }

  private static String jarOf(@Nullable URL resource) {
    return String.valueOf(resource).replaceAll("^jar:file:|!/.*", "");
  }
}
