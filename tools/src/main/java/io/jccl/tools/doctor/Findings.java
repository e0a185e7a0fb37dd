package io.jccl.tools.doctor;

import java.io.PrintWriter;
import picocli.CommandLine.ExitCode;

/** Prints what the doctor's checks find, and keeps the exit status. */
final class Findings {
  private final PrintWriter out;
  private int warnings;
  private int problems;
  private int status = ExitCode.OK;

  Findings(PrintWriter out) {
    this.out = out;
  }

  void begin(String title) {
    out.println(title);
  }

  /**
   * Reports something that needs no action: a feature that the machine has, or an optional one that
   * it lacks, such as a GPU.
   */
  void fact(String text) {
    print("ok", text);
  }

  /** Reports something that lets jobs run, but slower than they could or not as the user meant. */
  void warning(String text, String fix) {
    warnings++;
    print("warning", text);
    print("", "Fix: " + fix);
  }

  /** Reports something that makes jobs fail. The text must include the fix, as JCCL's errors do. */
  void problem(String text) {
    problems++;
    status = Math.max(status, ExitCode.SOFTWARE);
    print("PROBLEM", text);
  }

  void badSetting(String text) {
    problem(text);
    status = ExitCode.USAGE;
  }

  boolean hasProblems() {
    return problems > 0;
  }

  private void print(String verdict, String text) {
    out.printf("  %-8s %s%n", verdict, text.replaceAll("\\p{Cntrl}", " "));
  }

  /** Prints the last line, and returns the exit status. */
  int end() {
    out.printf("problems: %d, warnings: %d%n", problems, warnings);
    return status;
  }
}
