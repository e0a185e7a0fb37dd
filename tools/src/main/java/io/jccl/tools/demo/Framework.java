package io.jccl.tools.demo;

/** A framework that the demo can train with, and the names of its two classes. */
enum Framework {
  DL4J("io.jccl.examples.Digits", "io.jccl.demo.Dl4jDenseClassifier"),
  PYTORCH("io.jccl.examples.pytorch.TorchDigits", "io.jccl.examples.pytorch.DenseClassifier");

  /** This is the program that trains on the digits. */
  final String digitsProgram;

  /** This is the class that makes a classifier for the user's own table. */
  final String tableClassifier;

  Framework(String digitsProgram, String tableClassifier) {
    this.digitsProgram = digitsProgram;
    this.tableClassifier = tableClassifier;
  }
}
