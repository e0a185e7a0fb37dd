package io.jccl.tools.doctor;

import io.jccl.internal.settings.Settings;
import java.io.IOException;

/** One topic of the doctor's report. What its checks throw is reported as a problem. */
record Section(String title, Checks checks) {
  interface Checks {
    void run(Settings settings, Findings findings) throws IOException;
  }
}
