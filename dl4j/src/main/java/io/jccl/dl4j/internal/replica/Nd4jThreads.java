package io.jccl.dl4j.internal.replica;

import io.jccl.training.internal.model.CoreCounts;
import java.util.OptionalLong;
import org.bytedeco.javacpp.IntPointer;
import org.nd4j.linalg.api.memory.pointers.PagedPointer;
import org.nd4j.linalg.factory.Environment;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.slf4j.LoggerFactory;

/**
 * Keeps ND4J to the cores that a task was given, and makes its results the same on every executor.
 *
 * <p>Left alone, ND4J runs each task on all of the host's cores. It also cuts a sum into {@code
 * maxThreads} parts, one for each of those cores, so hosts of different sizes round differently.
 */
public final class Nd4jThreads {
  private static final String NATIVE_ENVIRONMENT =
      "org.nd4j.linalg.cpu.nativecpu.bindings.Nd4jCpu$Environment";

  /**
   * This is where {@code _maxThreads} lies in the C++ class {@code sd::Environment} of ND4J
   * 1.0.0-M2.1.
   */
  private static final long MAX_THREADS_OFFSET_BYTES = 20;

  private static boolean hasWarned;

  private Nd4jThreads() {}

  /** A task calls this on its own thread, before it uses ND4J. */
  public static synchronized void limitTo(CoreCounts cores) {
    // The number of parts belongs to the process. It follows the application's setting, so that a
    // task of another resource profile cannot change it under a rank that is training.
    setParts(cores.configured());
    if (Nd4j.factory().blas().getMaxThreads() != cores.granted()) {
      Nd4j.factory().blas().setMaxThreads(cores.granted());
    }
    // OpenMP's count, of the threads that compute the parts, belongs to the calling thread.
    NativeOpsHolder.getInstance().getDeviceNativeOps().setOmpNumThreads(cores.granted());
  }

  /**
   * Frees the calling thread's workspaces, since the cluster keeps the thread for other tasks. ND4J
   * does so by running a full garbage collection, which also frees every unreachable array.
   */
  public static void releaseWorkspaces() {
    Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
  }

  /** Sets the number of parts into which ND4J cuts a sum, and any other loop over an array. */
  private static void setParts(int parts) {
    Environment environment = Nd4j.getEnvironment();
    environment.setMaxThreads(parts);
    if (environment.isCPU() && environment.maxThreads() != parts) {
      addressOfEnvironment().ifPresent(address -> overwriteMaxThreads(address, parts));
      if (environment.maxThreads() != parts && !hasWarned) {
        hasWarned = true;
        LoggerFactory.getLogger(Nd4jThreads.class)
            .warn(
                "This version of ND4J keeps to its {} threads. If executors differ in their cores,"
                    + " set spark.executorEnv.OMP_NUM_THREADS={}, or their replicas will differ.",
                environment.maxThreads(),
                parts);
      }
    }
    environment.setMaxMasterThreads(parts);
  }

  /**
   * Writes the field {@code _maxThreads}, since in ND4J 1.0.0-M2.1 {@code setMaxThreads} does
   * nothing. The field is otherwise set only from the process's environment as the library loads,
   * which a task cannot influence. It is written only if it and its neighbour, {@code
   * _maxMasterThreads}, hold what their getters return.
   */
  private static void overwriteMaxThreads(long address, int parts) {
    // ND4J's own pointer is used, since transform must work without JCCL's native code.
    IntPointer fields =
        new PagedPointer(address + MAX_THREADS_OFFSET_BYTES).asIntPointer().capacity(2);
    Environment environment = Nd4j.getEnvironment();
    if (fields.get(0) == environment.maxThreads()
        && fields.get(1) == environment.maxMasterThreads()) {
      fields.put(0, parts).put(1, parts);
    }
  }

  /** The calls are reflective, since this module is not compiled against the CPU backend. */
  private static OptionalLong addressOfEnvironment() {
    try {
      Class<?> type = Class.forName(NATIVE_ENVIRONMENT, true, Nd4j.class.getClassLoader());
      Object instance = type.getMethod("getInstance").invoke(null);
      return OptionalLong.of((Long) type.getMethod("address").invoke(instance));
    } catch (ReflectiveOperationException anotherVersion) {
      return OptionalLong.empty();
    }
  }
}
