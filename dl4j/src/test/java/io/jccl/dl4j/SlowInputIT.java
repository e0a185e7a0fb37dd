package io.jccl.dl4j;

import static io.jccl.dl4j.Fits.fit;
import static io.jccl.dl4j.Fits.frameOf;
import static io.jccl.dl4j.Fits.sample;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class SlowInputIT {
  @Test
  void aRankThatIsSlowToReadItsRowsMakesNoOtherTimeOut() throws IOException {
    try (SparkSession spark = Fits.inThisProcess().getOrCreate()) {
      Dataset<Row> data = frameOf(4, 4);
      JavaRDD<Row> rows =
          data.javaRDD()
              .map(
                  row -> {
                    Thread.sleep(TaskContext.getPartitionId() == 1 ? 1_000 : 0);
                    return row;
                  });
      var trainer = new Dl4jTrainer().shuffle(false).batchSize(2);
      Samples.State prompt = fit(trainer, sample(), data);

      trainer.option("HCCL_EXEC_TIMEOUT", "3");

      assertThat(fit(trainer, sample(), spark.createDataFrame(rows, data.schema())))
          .isEqualTo(prompt);
    }
  }
}
