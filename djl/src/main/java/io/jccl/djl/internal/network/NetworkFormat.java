package io.jccl.djl.internal.network;

import ai.djl.ndarray.NDManager;
import ai.djl.nn.Block;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;

/** Turns a network's bytes into a Block and back. It holds none of the weights. */
public sealed interface NetworkFormat extends Serializable permits ScriptFormat, BlockFormat {
  /** Returns a new Block with the stored weights, whose tensors belong to the manager. */
  Block open(byte[] content, NDManager manager);

  /** Returns the bytes of a Block that was opened from these original ones. */
  byte[] store(Block block, byte[] original);

  /** Writes the network in a form that Python reads. */
  void export(byte[] content, OutputStream out) throws IOException;

  /** Returns a text that differs between networks that compute differently on the same weights. */
  String codeOf(Block block, byte[] content);

  /** Returns the shape to try for a row of so many features. */
  int[] rowShape(int features);
}
