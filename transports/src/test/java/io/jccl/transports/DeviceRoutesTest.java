package io.jccl.transports;

import static io.jccl.ElementType.FLOAT32;
import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Checks;
import io.jccl.testing.OnGpus;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The paths between two GPUs, among them those through the host and its real links. */
class DeviceRoutesTest extends OnGpus {
  @ParameterizedTest
  @CsvSource({
    "0 0, a a, MCCL_P2P_DISABLE, 0, direct access",
    "0 0, a a, MCCL_P2P_DISABLE, 1, pinned host memory",
    "0 0, a b, JCCL_TLS, 0, pinned host memory",
    "0 0 0, a a b, MCCL_BUFFSIZE, 8K, direct access and pinned host memory",
    "0 1, a a, MCCL_P2P_LEVEL, SYS, ''",
  })
  void everyPathCarriesEmptyOddAndLongCalls(
      String list, String servers, String setting, String value, String path) {
    run(
        spread(on(list, setting, value), servers),
        comm -> {
          Checks.assorted(comm, 0, 1001);
          int count = setting.equals("MCCL_BUFFSIZE") ? 20_003 : 300_003;
          new Checks(comm, FLOAT32).allReduce(count, SUM, comm.rank() == 0);
          assertThat(comm.describe()).contains(" by " + (comm.rank() == 0 ? path : ""));
        });
  }
}
