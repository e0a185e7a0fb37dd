package io.jccl.tools.doctor;

import io.jccl.internal.settings.Settings;
import java.io.IOException;

/** One topic of the report. What its examination throws is reported as a problem. */
record Section(String title, Examination examination) {
  interface Examination {
    void run(Settings settings, Findings findings) throws IOException;
  }
}
