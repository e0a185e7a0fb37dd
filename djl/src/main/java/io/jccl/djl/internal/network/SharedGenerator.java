package io.jccl.djl.internal.network;

import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.pytorch.jni.JniUtils;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives out libtorch's random generator to one thread at a time. A process has only one, so ranks
 * that share an executor would otherwise take each other's numbers, and no fit would repeat.
 */
final class SharedGenerator {
  /** The lock is fair, so that no rank waits for more than one turn of each other rank. */
  private static final Lock LOCK = new ReentrantLock(true);

  /** What an action has returned, and whether it has drawn any random number. */
  record Outcome<T>(T value, boolean drewNumbers) {}

  private SharedGenerator() {}

  /** Waits for the generator, and runs the action with it seeded. */
  static <T> Outcome<T> call(long seed, Supplier<T> action) {
    try (NDManager manager = Libtorch.newManager()) {
      LOCK.lock();
      try {
        // libtorch's generator cannot be saved through DJL. So it goes on afterwards from a seed
        // that it draws now, and a seed that the user has set still decides later numbers.
        long seedAfterwards = Double.doubleToLongBits(draw(manager));
        try {
          JniUtils.setSeed(seed);
          double first = draw(manager);
          JniUtils.setSeed(seed);
          T value = action.get();
          return new Outcome<>(value, draw(manager) != first);
        } finally {
          JniUtils.setSeed(seedAfterwards);
        }
      } finally {
        LOCK.unlock();
      }
    }
  }

  /** As {@link #call}, but returns null at once if another thread has the generator. */
  static <T> @Nullable Outcome<T> callIfFree(long seed, Supplier<T> action) {
    if (!LOCK.tryLock()) {
      return null;
    }
    try {
      return call(seed, action);
    } finally {
      LOCK.unlock();
    }
  }

  private static double draw(NDManager manager) {
    return manager.randomUniform(0, 1, new Shape(), DataType.FLOAT64).getDouble();
  }
}
