package io.jccl.tools.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.jccl.transports.bootstrap.BootstrapParsers;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * All that reads bytes from outside. Whatever it is given, a parser accepts it or refuses it in its
 * own words, and in bounded memory.
 */
public enum Parser {
  MESSAGE(BootstrapParsers::messages, BootstrapParsers::readMessage, 1),
  STREAM(BootstrapParsers::streams, BootstrapParsers::readStream, 1),
  UNIQUE_ID(BootstrapParsers::ids, BootstrapParsers::readId, 1),
  SETTING(Texts::settings, Texts::readSetting, 8),
  CONF_FILE(Texts::confFiles, Texts::readConfFile, 32),
  TOPOLOGY(Texts::topologies, Texts::readTopology, 8),
  TRACE(Texts::traces, Texts::readTrace, 32);

  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  private interface Reading {
    boolean accepts(byte[] input) throws Exception;
  }

  private final Callable<List<byte[]>> samples;
  private final Reading reading;
  private final long mostMib;

  Parser(Callable<List<byte[]>> samples, Reading reading, long mostMib) {
    this.samples = samples;
    this.reading = reading;
    this.mostMib = mostMib;
  }

  /** Returns valid inputs, after parsing each of them once. */
  List<byte[]> samples() throws Exception {
    List<byte[]> all = samples.call();
    for (byte[] sample : all) {
      assertThat(reading.accepts(sample)).as(new String(sample, "UTF-8")).isTrue();
    }
    return all;
  }

  /** An input that loads classes allocates for that too, so a high count is taken again. */
  boolean accepts(byte[] input) throws Exception {
    long limit = (mostMib << 20) + 4096L * input.length;
    for (int tries = 1; ; tries++) {
      long before = THREADS.getCurrentThreadAllocatedBytes();
      boolean accepted = reading.accepts(input);
      long allocated = THREADS.getCurrentThreadAllocatedBytes() - before;
      if (allocated < limit) {
        return accepted;
      }
      assertThat(tries).as("it allocates %d bytes", allocated).isLessThan(2);
    }
  }
}
