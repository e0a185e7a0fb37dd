package io.jccl.tools;

import io.jccl.JcclException;
import io.jccl.internal.log.Version;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.tools.demo.DemoCommand;
import io.jccl.tools.doctor.DoctorCommand;
import io.jccl.tools.perf.PerfCommand;
import io.jccl.tools.replay.ReplayCommand;
import io.jccl.tools.topo.TopoCommand;
import java.io.IOException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ScopeType;

/**
 * The {@code jccl} command. It exits with 0, with 1 for a failed run, or with 2 for bad usage or a
 * bad setting.
 */
@Command(
    name = "jccl",
    description = "Collective communication for the JVM and Spark.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.VersionProvider.class,
    scope = ScopeType.INHERIT,
    subcommands = {
      DemoCommand.class,
      PerfCommand.class,
      ExplainCommand.class,
      SettingsCommand.class,
      TopoCommand.class,
      ReplayCommand.class,
      DoctorCommand.class
    })
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  /**
   * Returns the parser. It shows a failure that is not a bug as one plain message, with no stack
   * trace.
   */
  public static CommandLine commandLine() {
    return new CommandLine(new Main())
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler(
            (failure, command, parsed) -> {
              boolean badSetting = failure instanceof BadSettingException;
              if (badSetting
                  || failure instanceof JcclException
                  || failure instanceof IOException) {
                command.getErr().println("jccl: " + failure.getMessage());
                return badSetting ? ExitCode.USAGE : ExitCode.SOFTWARE;
              }
              throw failure;
            });
  }

  static final class VersionProvider implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"JCCL " + Version.TEXT};
    }
  }
}
