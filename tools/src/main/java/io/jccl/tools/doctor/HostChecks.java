package io.jccl.tools.doctor;

import com.sun.management.UnixOperatingSystemMXBean;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.log.Version;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Location;
import io.jccl.presets.HostKernels;
import io.jccl.presets.Posix;
import java.lang.management.ManagementFactory;

/** Checks the native kernels, the topology, and the limits that the system sets for a process. */
final class HostChecks {
  /**
   * Fewer descriptors than this earn a warning: a rank holds at least two sockets for each remote
   * peer, and Spark needs many too.
   */
  private static final long FEW_DESCRIPTORS = 4096;

  private HostChecks() {}

  static void kernels(Settings settings, Findings findings) {
    HostKernels.requireLoaded();
    Posix.requireLoaded();
    findings.fact(
        "JCCL %s on Java %s reduces with %s"
            .formatted(
                Version.TEXT,
                Runtime.version(),
                HostKernels.instructionSetName(HostKernels.bestInstructionSet())));
  }

  static void topology(Settings settings, Findings findings) {
    Location.find(
        settings,
        Bootstrap.load().interfaces(settings),
        false,
        findings::fact,
        text -> findings.warning(text, "compare the file with what jccl topo shows"));
  }

  static void limits(Settings settings, Findings findings) {
    var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    findings.fact(
        "%d cores and %d MiB of memory"
            .formatted(system.getAvailableProcessors(), system.getTotalMemorySize() >> 20));
    long descriptors = system.getMaxFileDescriptorCount();
    String text = "a process may have %d files and sockets open".formatted(descriptors);
    if (descriptors < FEW_DESCRIPTORS) {
      findings.warning(
          text + ", too few for hundreds of ranks",
          "raise the hard limit (ulimit -Hn, or LimitNOFILE) to 65536");
    } else {
      findings.fact(text);
    }
  }
}
