package io.jccl.spark;

import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.EnumSet;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.SimpleTimeZone;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.expressions.GenericRowWithSchema;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.unsafe.types.CalendarInterval;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.StatCounter;
import scala.Option;
import scala.Tuple2;
import scala.collection.JavaConverters;
import scala.collection.mutable.WrappedArray;
import scala.math.BigInt;
import scala.runtime.BoxedUnit;
import scala.util.Left;

/** Nested Serializable values of the JDK, Scala and Spark, some of them shared or cyclic. */
final class RandomValues {
  private final Random random;
  private final List<Object> made = new ArrayList<>();

  private RandomValues(long seed) {
    this.random = new Random(seed * 0x9E3779B97F4A7C15L);
  }

  static Object of(long seed) {
    return new RandomValues(seed).container(3);
  }

  private Object value(int depth) {
    if (!made.isEmpty() && random.nextInt(8) == 0) {
      return made.get(random.nextInt(made.size()));
    }
    Object value = depth > 0 && random.nextBoolean() ? container(depth) : leaf();
    made.add(value);
    return value;
  }

  private Object anyOf(List<Supplier<Object>> makers) {
    return makers.get(random.nextInt(makers.size())).get();
  }

  private Object leaf() {
    long number = random.nextLong() >> 24;
    return anyOf(
        List.of(
            () -> number,
            () -> random.nextBoolean() ? Double.NaN : -0.0,
            () -> "größe \uD83D" + number,
            () -> random.doubles(3).toArray(),
            () -> BigDecimal.valueOf(number, 3),
            () -> Timestamp.from(Instant.ofEpochSecond(number >> 8, random.nextInt(999_999_999))),
            () -> new java.sql.Date(number),
            () -> Instant.ofEpochMilli(number).atZone(ZoneId.of("Asia/Kathmandu")),
            () -> new SimpleTimeZone(random.nextInt(3_600_000), "custom"),
            () -> new GregorianCalendar(2000 + random.nextInt(30), 1, 2),
            () -> Locale.forLanguageTag("sr-Latn-RS-u-nu-arab"),
            () -> new UUID(number, -number),
            () -> BitSet.valueOf(new long[] {number}),
            () -> EnumSet.of(DayOfWeek.of(1 + random.nextInt(7))),
            () -> new AtomicLong(number),
            () -> new Random(number),
            () -> new IllegalStateException("number " + number, new ArithmeticException()),
            Option::empty,
            () -> BoxedUnit.UNIT,
            () -> BigInt.apply(number).pow(3),
            () -> new scala.collection.immutable.Range(0, random.nextInt(99), 2),
            () -> WrappedArray.make(random.ints(3).toArray()),
            () -> Decimal.apply(number, 18, 4),
            () -> UTF8String.fromString("é" + number),
            () -> new CalendarInterval(1, 2, number),
            () -> new StatCounter().merge(number).merge(1),
            StorageLevel::MEMORY_AND_DISK,
            () -> DataTypes.createArrayType(DataTypes.createDecimalType(10, 2)),
            () -> DataTypes.LongType));
  }

  private Object container(int depth) {
    List<Object> items =
        Stream.generate(() -> value(depth - 1)).limit(1 + random.nextInt(3)).toList();
    Object first = items.get(0);
    scala.collection.mutable.Buffer<Object> buffer = JavaConverters.asScalaBuffer(items);
    return anyOf(
        List.of(
            items::toArray,
            () -> new ArrayList<>(items),
            () -> new LinkedList<>(items),
            () -> new ArrayDeque<>(items),
            () -> List.copyOf(items),
            () -> Arrays.asList(first, null),
            () -> Stream.of(null, first).toList(),
            () -> Collections.synchronizedList(new ArrayList<>(items)),
            () -> listInItself(items),
            () -> fill(new HashMap<>(), items),
            () -> fill(new ConcurrentHashMap<>(), items),
            () -> fill(new LinkedHashMap<>(4, 0.5f, true), items),
            () -> fill(new TreeMap<>(Collections.reverseOrder()), items),
            () -> new Properties((Properties) fill(new Properties(), items)),
            () -> Option.apply(first),
            () -> new Left<>(first),
            () -> new Tuple2<>(first, items),
            buffer::toList,
            buffer::toVector,
            () -> new scala.collection.immutable.HashMap<>().updated("key", first),
            () -> scalaMap(first),
            () -> RowFactory.create(items.toArray()),
            () ->
                new GenericRowWithSchema(
                    new Object[] {first}, new StructType().add("only", DataTypes.StringType))));
  }

  private static List<Object> listInItself(List<Object> items) {
    List<Object> list = new ArrayList<>(items);
    list.add(list);
    return list;
  }

  private static Map<Object, Object> fill(Map<Object, Object> map, List<Object> items) {
    items.forEach(item -> map.put("key " + map.size(), item));
    return map;
  }

  private static Object scalaMap(Object value) {
    var map = new scala.collection.mutable.HashMap<String, Object>();
    map.put("key", value);
    return map;
  }
}
