package io.jccl.spark.internal.job;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.FetchFailed;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.scheduler.TaskLocality;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Test;
import scala.Option;

class ExecutorLossIT {
  @Test
  void aRankThatCannotFetchItsRowsIsNotTheOneAtFault() {
    var holder = BlockManagerId.apply("7", "gone", 1, Option.empty());
    var task = new TaskInfo(0, 2, 0, 2, 0, "1", "healthy", TaskLocality.ANY(), false);
    ExecutorLoss loss = ExecutorLoss.of(new FetchFailed(holder, 0, 0, 0, 0, "refused"), task, 4);
    assertThat(loss.rank()).isNegative();
    assertThat(loss.text())
        .contains("rank 2 of 4 cannot fetch", "7, gone")
        .doesNotContain("healthy");
  }
}
