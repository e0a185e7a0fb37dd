package io.jccl.tools.doctor;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.UniqueId;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.internal.gpu.driver.GpuInfo;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Device;
import io.jccl.internal.topology.Machine;
import io.jccl.spi.Launcher;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Reports the GPUs and the links between them, and checks that JCCL's kernel runs on each. */
final class GpuChecks {
  private static final int MIN_CAPABILITY = 80;

  private GpuChecks() {}

  static void run(Settings settings, Findings findings) {
    GpuBackend backend = GpuBackend.current();
    // This throws if JCCL_GPU names a GPU that is not there.
    settings.get(SettingsTable.GPU).ifPresent(backend::gpu);
    if (backend.gpus().isEmpty()) {
      reportNone(settings, backend.noGpu(), findings);
    }
    for (Accelerator gpu : backend.gpus()) {
      GpuInfo card = gpu.card();
      String text =
          "%s is %s at %s, with sm_%s, %s MiB and %s NVLinks"
              .formatted(
                  gpu,
                  card.name(),
                  card.busId(),
                  card.capability(),
                  card.memoryBytes() >> 20,
                  card.nvLinks().size());
      if (card.capability() < MIN_CAPABILITY) {
        findings.warning(text + ", too old for JCCL's kernel", "keep the data in host memory");
      } else {
        findings.fact(text);
        tryKernel(gpu, findings);
      }
      backend.gpus().subList(0, gpu.index()).forEach(peer -> reportLink(peer, gpu, findings));
    }
  }

  private static void reportNone(Settings settings, String why, Findings findings) {
    if (Machine.local().topology(settings, List.of(), text -> {}).all(Device.Kind.GPU).isEmpty()) {
      findings.fact(why);
    } else {
      findings.warning(
          "the machine has GPUs, but " + why,
          "build JCCL with nvcc on the PATH, install a driver for CUDA 13, and check CUDA_VISIBLE_DEVICES");
    }
  }

  private static void reportLink(Accelerator from, Accelerator to, Findings findings) {
    String way =
        switch (from.reach(to)) {
          case NVLINK -> "over NVLink";
          case BUS -> "over PCI, as far as MCCL_P2P_LEVEL allows";
          case NONE -> "only through host memory";
        };
    findings.fact("%s reaches %s %s".formatted(from, to, way));
  }

  private static void tryKernel(Accelerator gpu, Findings findings) {
    Map<String, String> options =
        Map.of(
            SettingsTable.GPU.name(),
            String.valueOf(gpu.index()),
            SettingsTable.SOCKET_IFNAME.name(),
            "=lo",
            SettingsTable.PORT_RANGE.name(),
            "auto",
            SettingsTable.DEBUG.name(),
            "",
            SettingsTable.TOPO_DUMP_FILE.name(),
            "");
    float[] given = {1, 2, 3};
    float[] result = new float[given.length];
    try (UniqueId id = UniqueId.create(options, Launcher.NONE);
        Communicator comm = Communicator.join(id.encode(), 0, 1, options);
        Buffer input = comm.gpu().allocate(ElementType.FLOAT32, given.length);
        Buffer output = comm.gpu().allocate(ElementType.FLOAT32, given.length)) {
      Buffer.of(given).copyTo(input);
      comm.allReduce(input, output, ReduceOp.AVG);
      output.copyTo(Buffer.of(result));
    }
    if (Arrays.equals(result, given)) {
      findings.fact("JCCL's kernel runs on " + gpu);
    } else {
      findings.problem("JCCL's kernel gives wrong results on " + gpu + "; please report that");
    }
  }
}
