package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.ThreadRanks;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.expressions.GenericRowWithSchema;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.LongType$;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import scala.Console$;
import scala.None$;
import scala.Option;
import scala.collection.immutable.Nil$;

/** The object operators on Scala's and Spark's values. The ranks are threads, with no cluster. */
class ScalaObjectsIT {
  private static final int SEEDS = 300;

  /** It is not Serializable, so Java serialization alone could not copy it. */
  static final class Plain {
    final Object value;

    Plain(Object value) {
      this.value = value;
    }
  }

  @Test
  void randomValuesArriveAsJavaSerializationCopiesThem() throws Exception {
    List<Object> values = IntStream.range(0, SEEDS).mapToObj(RandomValues::of).toList();
    List<List<Object>> copies =
        onSecondRank(
            comm ->
                values.stream()
                    .map(value -> comm.rank() == 0 ? List.of(value) : List.of())
                    .map(
                        mine ->
                            List.of(
                                comm.broadcastObject(mine, 0),
                                comm.allGatherObjects(mine).get(0),
                                comm.broadcastObject(new Plain(mine), 0).value))
                    .toList());
    for (int seed = 0; seed < SEEDS; seed++) {
      // Equal bytes show equal classes, hidden state and shared references, as equals does not.
      byte[] expected = bytesOf(read(bytesOf(List.of(values.get(seed)))));
      for (Object copy : copies.get(seed)) {
        assertThat(bytesOf(copy)).as("seed %d", seed).isEqualTo(expected);
      }
    }
  }

  @Test
  void scalasSingletonsStayTheOnlyOnes() {
    StructType schema = new StructType().add("id", DataTypes.LongType);
    // Console is a Scala object that is not Serializable.
    List<Object> singletons =
        List.of(None$.MODULE$, Nil$.MODULE$, LongType$.MODULE$, Console$.MODULE$);
    Object value =
        List.of(
            new Plain(singletons),
            Option.empty(),
            RowFactory.create(1L),
            new GenericRowWithSchema(new Object[] {1L}, schema));
    List<?> copy = (List<?>) onSecondRank(comm -> comm.allGatherObjects(value).get(0));
    List<Object> after = List.of(None$.MODULE$, Nil$.MODULE$, LongType$.MODULE$, Console$.MODULE$);
    for (int i = 0; i < singletons.size(); i++) {
      assertThat(((List<?>) ((Plain) copy.get(0)).value).get(i)).isSameAs(singletons.get(i));
      assertThat(after.get(i)).isSameAs(singletons.get(i));
    }
    assertThat(copy.get(1)).isSameAs(singletons.get(0));
    assertThat(((GenericRowWithSchema) copy.get(3)).schema().apply(0).dataType())
        .isSameAs(DataTypes.LongType);
  }

  private static <R> R onSecondRank(Function<Communicator, R> body) {
    return ThreadRanks.of(2).run(body::apply).get(1);
  }

  private static byte[] bytesOf(Object value) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(value);
    }
    return bytes.toByteArray();
  }

  private static Object read(byte[] bytes) throws IOException, ClassNotFoundException {
    return new ObjectInputStream(new ByteArrayInputStream(bytes)).readObject();
  }
}
