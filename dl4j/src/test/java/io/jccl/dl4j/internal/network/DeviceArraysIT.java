package io.jccl.dl4j.internal.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.UniqueId;
import io.jccl.internal.gpu.driver.GpuBackend;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner;
import org.nd4j.linalg.factory.Nd4j;

/** ND4J's CUDA backend is played by proxies, and CUDA by the stand-in, which reaches any memory. */
class DeviceArraysIT {
  /** Notes each call, with the array's first value at that time. Every array is on GPU 1. */
  private static <T> T spy(Class<T> type, INDArray array, List<String> calls) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              String location = arguments != null && arguments.length > 1 ? " " + arguments[1] : "";
              calls.add(method.getName() + location + " at " + array.getInt(0));
              return 1;
            }));
  }

  private static List<String> sumAs(int rank, String id, INDArray gradient) {
    List<String> calls = new ArrayList<>();
    var arrays =
        new DeviceArrays(
            spy(AffinityManager.class, gradient, calls), spy(OpExecutioner.class, gradient, calls));
    var options = Map.of("JCCL_GPU", "0", "MCCL_CHECK_POINTERS", "0", "MCCL_NTHREADS", "64");
    try (Communicator communicator = Communicator.join(id, rank, 2, options)) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> arrays.requireOn(communicator.gpu(), gradient))
          .withMessageContainingAll("is on GPU 1, but this rank has GPU 0", "unsafeSetDevice");
      calls.clear();
      arrays.sum(gradient, ElementType.FLOAT32, communicator);
    }
    return calls;
  }

  @Test
  void theDevicesCopyIsMadeCurrentThenSummedThenMarkedAsWritten() {
    INDArray first = Nd4j.createFromArray(1f, 2f, 3f);
    INDArray second = Nd4j.createFromArray(10f, 20f, 30f);
    System.setProperty(
        GpuBackend.LIBRARY_PROPERTY, "../javacpp-presets/target/stand-in/libjcclstandin.so");
    try (UniqueId id = UniqueId.create()) {
      var other =
          CompletableFuture.supplyAsync(
              () -> sumAs(1, id.encode(), second), work -> new Thread(work).start());
      assertThat(sumAs(0, id.encode(), first))
          .containsExactly("ensureLocation DEVICE at 1", "commit at 1", "tagLocation DEVICE at 11");
      other.join();
    } finally {
      System.clearProperty(GpuBackend.LIBRARY_PROPERTY);
    }
    assertThat(second.toFloatVector()).containsExactly(11, 22, 33);
    assertThat(DeviceArrays.ifOnCuda()).isNull();
  }
}
