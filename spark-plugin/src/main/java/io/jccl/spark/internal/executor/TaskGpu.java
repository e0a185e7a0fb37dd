package io.jccl.spark.internal.executor;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.GpuBackend;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.slf4j.LoggerFactory;

/**
 * Finds the GPU that Spark gave a task. With a fractional amount, several tasks get the same one.
 */
final class TaskGpu {
  private TaskGpu() {}

  /** Returns the number of the task's first GPU, as a value of JCCL_GPU. */
  static Optional<String> of(TaskContext task) {
    ResourceInformation gpus = task.resourcesJMap().get("gpu");
    return gpus == null || gpus.addresses().length == 0
        ? Optional.empty()
        : numberOf(gpus.addresses()[0]);
  }

  /**
   * Spark's address of a GPU is whatever the discovery script printed, which is a number or a UUID.
   */
  static Optional<String> numberOf(String address) {
    if (StringUtils.isNumeric(address)) {
      return Optional.of(address);
    }
    String uuid = address.replaceAll("^GPU|-", "");
    for (Accelerator gpu : GpuBackend.current().gpus()) {
      if (gpu.card().uuid().equalsIgnoreCase(uuid)) {
        return Optional.of(String.valueOf(gpu.index()));
      }
    }
    LoggerFactory.getLogger(TaskGpu.class)
        .warn(
            "The rank has no GPU: Spark's \"{}\" is neither the number nor the UUID of one",
            address);
    return Optional.empty();
  }
}
