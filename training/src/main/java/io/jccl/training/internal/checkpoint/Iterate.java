package io.jccl.training.internal.checkpoint;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.jccl.training.internal.state.StateStore.Content;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/**
 * Where an iterative algorithm stood. This is the part of its checkpoint that every later fit and
 * every later version can read, in the format that {@code docs/formats.md} specifies. The rest is
 * the optimizer's own state, which only the fit that wrote it reads.
 *
 * @param iterations how many have led to the point
 * @param objectives the objective's latest values, of which the last is that at the point
 */
public record Iterate(int iterations, double[] objectives, double[] point) {
  static final byte[] MAGIC = "JCCLITER".getBytes(US_ASCII);
  private static final int VERSION = 1;

  /**
   * Two values of one objective may differ by this fraction, since sums in another order round
   * differently.
   */
  private static final double ROUNDING = 1e-9;

  /**
   * The start of a checkpoint.
   *
   * @param fit the id of the call that wrote it
   */
  public record Head(String fit, Iterate iterate) {}

  /**
   * Returns whether the objective at the point is still the saved one, as it is for the same rows
   * and Params.
   */
  public boolean hasObjective(double found) {
    return isSameObjective(objectives[objectives.length - 1], found);
  }

  public static boolean isSameObjective(double saved, double found) {
    return Math.abs(found - saved) <= ROUNDING * Math.abs(saved);
  }

  /** Writes a whole checkpoint. */
  public void write(String fit, Content optimizerState, OutputStream file) throws IOException {
    var checksum = new CRC32C();
    var out = new DataOutputStream(new CheckedOutputStream(file, checksum));
    out.write(MAGIC);
    out.writeInt(VERSION);
    out.writeUTF(fit);
    out.writeInt(iterations);
    writeNumbers(objectives, out);
    writeNumbers(point, out);
    optimizerState.writeTo(out);
    out.writeInt((int) checksum.getValue());
  }

  private static void writeNumbers(double[] numbers, DataOutputStream out) throws IOException {
    out.writeInt(numbers.length);
    for (double number : numbers) {
      out.writeDouble(number);
    }
  }

  /**
   * Reads a checkpoint that is intact, up to the optimizer's own state.
   *
   * @param location what an error calls the checkpoint's folder
   * @throws IllegalArgumentException if it is a network's, or a later version of JCCL wrote it
   */
  public static Head readHead(InputStream file, String location) throws IOException {
    var in = new DataInputStream(file);
    CheckpointFormat.readVersion(in, MAGIC, VERSION, location);
    return new Head(in.readUTF(), new Iterate(in.readInt(), readNumbers(in), readNumbers(in)));
  }

  private static double[] readNumbers(DataInputStream in) throws IOException {
    double[] numbers = new double[in.readInt()];
    for (int i = 0; i < numbers.length; i++) {
      numbers[i] = in.readDouble();
    }
    return numbers;
  }
}
