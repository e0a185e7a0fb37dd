package io.jccl.tools.doctor;

import io.jccl.JcclException;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Settings;
import io.jccl.tools.common.Subcommand;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.commons.lang3.function.FailableBiConsumer;
import picocli.CommandLine.Command;

/** {@code jccl doctor}: runs each section of checks, and goes on after one that fails. */
@Command(
    name = "doctor",
    description = "Says what this machine offers, what is wrong with it, and the fix.",
    footer =
        "%nIt exits with 1 if jobs would fail here, with 2 for a bad setting, and else with 0.")
public final class DoctorCommand extends Subcommand implements Callable<Integer> {
  /** One topic of the report. What its checks throw is reported as a problem. */
  private record Section(
      String title, FailableBiConsumer<Settings, Findings, IOException> checks) {}

  private static final List<Section> SECTIONS =
      List.of(
          new Section("Kernels", HostChecks::kernels),
          new Section("Topology", HostChecks::topology),
          new Section("Limits", HostChecks::limits),
          new Section("Shared memory", SharedMemoryChecks::run),
          new Section("Network", NetworkChecks::run),
          new Section("GPUs", GpuChecks::run),
          new Section("RDMA", RdmaChecks::run),
          new Section("Trial run", TrialRun::run));

  @Override
  public Integer call() {
    Findings findings = new Findings(out());
    findings.begin("Settings");
    Settings settings = SettingsChecks.run(findings);
    for (Section section : SECTIONS) {
      findings.begin(section.title());
      try {
        section.checks().accept(settings, findings);
      } catch (BadSettingException e) {
        findings.badSetting(String.valueOf(e.getMessage()));
      } catch (JcclException | IOException | LinkageError e) {
        findings.problem(String.valueOf(e.getMessage()));
      }
    }
    return findings.end();
  }
}
