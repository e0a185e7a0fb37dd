package io.jccl.tools.replay;

import java.util.List;
import java.util.Locale;

/**
 * Calls of one rank that start together: a single call, or those of one {@code group} or {@code
 * async}.
 */
record ReplayStep(Form form, List<TracedCall> calls) {
  enum Form {
    SINGLE,
    GROUP,
    ASYNC
  }

  /** Steps with the same title share a row of the report. */
  String title() {
    if (form == Form.SINGLE) {
      return calls.get(0).call().toString();
    }
    String first = calls.isEmpty() ? "no call" : calls.get(0).call().toString();
    String others = calls.size() > 1 ? " and " + (calls.size() - 1) + " more" : "";
    return form.name().toLowerCase(Locale.ROOT) + ": " + first + others;
  }
}
