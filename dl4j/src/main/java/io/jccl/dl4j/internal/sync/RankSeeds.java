package io.jccl.dl4j.internal.sync;

import java.util.SplittableRandom;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Gives each rank a stream of random numbers of its own, for dropout and weight noise.
 *
 * <p>DL4J draws these from the thread's generator, and seeds that from the configuration whenever
 * it builds a network, so all ranks would draw alike. A rank's seed is derived from the seed that
 * it finds, so a program that seeds the generator still repeats. Rank 0 keeps its stream.
 */
final class RankSeeds {
  /**
   * This is the seed that this class last gave the thread's generator. It is kept for the thread
   * and not for a network, since a thread's networks all share the generator.
   */
  private static final ThreadLocal<Long> DERIVED = new ThreadLocal<>();

  private RankSeeds() {}

  static void reseed(int rank) {
    if (rank > 0) {
      Random generator = Nd4j.getRandom();
      long seed = new SplittableRandom(generator.getSeed()).longs(rank).toArray()[rank - 1];
      // ND4J takes a seed of 0 to mean that it should pick one.
      generator.setSeed(seed | 1);
      DERIVED.set(generator.getSeed());
    }
  }

  /** Reseeds if something else has seeded the generator since this class did. */
  static void reseedIfChanged(int rank) {
    if (!Long.valueOf(Nd4j.getRandom().getSeed()).equals(DERIVED.get())) {
      reseed(rank);
    }
  }
}
