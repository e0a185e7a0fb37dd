package io.jccl.spark;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.spark.internal.driver.Responder;
import io.jccl.spark.internal.job.BarrierJob;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.function.Function2;

/** Runs a function on every rank. Immutable: each method that sets something returns a copy. */
public final class Runner<T> {
  private final BarrierJob<T> job;

  Runner(BarrierJob<T> job) {
    this.job = job;
  }

  /**
   * Sets the number of ranks, which is the number of partitions unless set. If the two are equal,
   * rank r gets partition r; if not, the rows are shuffled. A rank may get no rows.
   */
  public Runner<T> ranks(int ranks) {
    return new Runner<>(job.withRanks(ranks));
  }

  /** Gives a setting, such as {@code MCCL_SHM_DISABLE}, a value that beats all other sources. */
  public Runner<T> option(String name, String value) {
    return new Runner<>(job.withOption(name, value));
  }

  /**
   * Calls the function on every rank, with an open communicator and the rank's rows, and waits.
   * Interrupting the calling thread cancels the job.
   *
   * @return the results in rank order
   * @throws IllegalArgumentException if a setting is bad; no task has started
   * @throws IllegalStateException if the cluster cannot run the ranks; the message gives the fix
   * @throws JcclException if the job fails; what the first rank to fail threw is the cause
   */
  public <R> List<R> run(Function2<Communicator, Iterator<T>, R> function) {
    return job.run(function, report -> {}, Responder.NONE);
  }
}
