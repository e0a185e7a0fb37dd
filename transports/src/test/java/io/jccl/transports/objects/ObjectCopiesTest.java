package io.jccl.transports.objects;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoSerializable;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import io.jccl.testing.Ranks;
import java.io.IOException;
import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.sql.Timestamp;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Properties;
import java.util.Set;
import java.util.SimpleTimeZone;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the copy of an object holds. A "plain" class is one that is not Serializable. */
class ObjectCopiesTest {
  private static final Timestamp STAMP = Timestamp.valueOf("2024-02-29 01:02:03.123456789");

  /** A plain class that is compared by a field which is itself a collection. */
  static final class Plain {
    final List<Object> key;
    final long weight;
    Object held = "set by the constructor";
    transient String cache = "fresh";

    Plain() {
      this(null);
    }

    Plain(Object id) {
      this.key = id == null ? null : List.of(id);
      this.weight = id == null ? 0 : -7L << 40;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Plain plain && key.equals(plain.key);
    }

    @Override
    public int hashCode() {
      return key.hashCode();
    }
  }

  record PlainRecord(Object value, int number) {}

  static class Base {
    final int inherited;

    Base(int inherited) {
      this.inherited = inherited;
    }
  }

  /** Java serialization writes this class, but finds no constructor to read it with. */
  static final class Derived extends Base implements Serializable {
    Derived(int inherited) {
      super(inherited);
    }
  }

  static final class Evens extends AbstractList<Integer> {
    final int count;

    Evens(int count) {
      this.count = count;
    }

    @Override
    public Integer get(int index) {
      return 2 * index;
    }

    @Override
    public int size() {
      return count;
    }
  }

  static final class Outer {
    int number;

    final class Inner {
      int number() {
        return number;
      }
    }
  }

  static final class WritesItself implements KryoSerializable {
    transient Object value;

    @Override
    public void write(Kryo kryo, Output output) {
      kryo.writeClassAndObject(output, value);
    }

    @Override
    public void read(Kryo kryo, Input input) {
      value = kryo.readClassAndObject(input);
    }
  }

  interface Marker {}

  record Handler() implements InvocationHandler, Serializable {
    @Override
    public Object invoke(Object proxy, java.lang.reflect.Method method, Object[] arguments) {
      return "handled";
    }
  }

  private static <T> T copy(T value) {
    AtomicReference<T> copy = new AtomicReference<>();
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          T received = comm.broadcastObject(comm.rank() == 0 ? value : null, 0);
          if (comm.rank() == 1) {
            copy.set(received);
          }
        });
    return copy.get();
  }

  private static Plain holding(Object held) {
    Plain plain = new Plain("holder");
    plain.held = held;
    return plain;
  }

  @Test
  void theJdksClassesKeepTheirWholeStateAloneAndInAPlainObject() {
    Properties defaults = new Properties();
    defaults.setProperty("k", "by default");
    Map<String, Integer> byAccess = new LinkedHashMap<>(4, 0.75f, true);
    byAccess.put("a", 1);
    byAccess.put("b", 2);
    SimpleTimeZone zone = new SimpleTimeZone(1234, "mine");
    Object[] values = {STAMP, zone, new Properties(defaults), byAccess};
    for (Object[] copies : List.of(copy(values), (Object[]) copy(holding(values)).held)) {
      assertThat(((Timestamp) copies[0]).getNanos()).isEqualTo(123456789);
      assertThat(copies[1]).isEqualTo(zone);
      assertThat(((Properties) copies[2]).getProperty("k")).isEqualTo("by default");
      Map<?, ?> map = (Map<?, ?>) copies[3];
      map.get("a");
      assertThat(map.keySet().toArray()).containsExactly("b", "a");
    }
  }

  @Test
  void viewsArriveAsCollectionsOfTheirOwn() {
    Map<String, Integer> map = new LinkedHashMap<>();
    map.put("z", 1);
    map.put("a", 2);
    List<Object> views =
        List.of(
            new ArrayList<>(List.of(1, 2, 3)).subList(1, 3),
            List.of(1, 2, 3).subList(0, 2),
            Collections.unmodifiableSet(map.keySet()),
            map.entrySet(),
            map.entrySet().iterator().next(),
            Map.entry("k", 1),
            Stream.of("a", null).toList());
    assertThat(copy(views)).isEqualTo(views);
    assertThat(copy(map.keySet())).containsExactly("z", "a");
    assertThat(copy(map.values())).containsExactly(1, 2);

    TreeMap<String, Integer> sorted = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    sorted.putAll(map);
    SortedSet<String> keys = copy(sorted.navigableKeySet());
    assertThat(keys.contains("Z")).isTrue();

    Map<Object, Integer> byIdentity = new IdentityHashMap<>();
    byIdentity.put(new ArrayList<>(), 1);
    byIdentity.put(new ArrayList<>(), 2);
    assertThat(copy(byIdentity.keySet())).hasSize(2);
  }

  @Test
  void anExceptionKeepsItsCauseAndItsStack() {
    Exception thrown = new IllegalStateException("outer", new IOException("inner"));
    assertThat(copy(thrown)).hasMessage("outer").hasRootCauseMessage("inner");
    assertThat(copy(thrown).getStackTrace()).isEqualTo(thrown.getStackTrace());
  }

  @Test
  void aPlainObjectGetsItsFieldsAndItsConstructorsTransients() {
    Plain plain = holding(null);
    plain.cache = "stale";
    Plain copy = copy(plain);
    assertThat(copy).isEqualTo(plain).isNotSameAs(plain);
    assertThat(copy.weight).isEqualTo(-7L << 40);
    assertThat(copy.held).isNull();
    assertThat(copy.cache).isEqualTo("fresh");
  }

  @Test
  void otherKindsOfPlainObjectAreCopied() {
    List<Object> values =
        List.of(
            new PlainRecord(Set.of(new Plain(1), new Plain(2)), 3),
            Optional.of(STAMP),
            Optional.empty(),
            OptionalInt.of(4),
            StandardCharsets.UTF_16,
            new Evens(3));
    assertThat(copy(values)).isEqualTo(values);
    assertThat(copy(new Derived(5)).inherited).isEqualTo(5);

    Outer outer = new Outer();
    outer.number = 6;
    assertThat(copy(outer.new Inner()).number()).isEqualTo(6);

    WritesItself custom = new WritesItself();
    custom.value = holding(STAMP);
    assertThat(((Plain) copy(custom).value).held).isEqualTo(STAMP);
  }

  @Test
  void referencesStaySharedAcrossPlainAndSerializableObjects() {
    Plain plain = holding(STAMP);
    List<Object> list = new ArrayList<>(List.of(plain, STAMP, Optional.of(plain)));
    list.add(holding(Collections.unmodifiableList(list)));
    List<Object> copy = copy(list);
    assertThat(((Plain) copy.get(0)).held).isSameAs(copy.get(1));
    assertThat(((Optional<?>) copy.get(2)).orElseThrow()).isSameAs(copy.get(0));
    assertThat(((List<?>) ((Plain) copy.get(3)).held).get(0)).isSameAs(copy.get(0));
  }

  @Test
  void plainKeysAreFoundInSetsThatTheyReferToThemselves() {
    Set<Plain> all = new HashSet<>();
    for (int id = 0; id < 20; id++) {
      all.add(new Plain(id));
    }
    for (Plain plain : all) {
      plain.held = List.of(all, new LinkedHashSet<>(all));
    }
    Set<Plain> copy = copy(all);
    assertThat(copy.equals(all)).isTrue();
    for (Plain plain : copy) {
      List<?> held = (List<?>) plain.held;
      assertThat(held.get(0)).isSameAs(copy);
      assertThat(held.get(1).equals(all)).isTrue();
    }
  }

  @Test
  void aKeyThatHoldsPlainObjectsIsFoundWhereverItIsFirstMet() {
    Plain key = new Plain(new Plain(new Plain("innermost")));
    Plain owner = holding(new HashMap<>(Map.of(key, "found")));
    assertThat(((Map<?, ?>) copy(List.of(key, owner)).get(1).held).get(key)).isEqualTo("found");
    assertThat(((Map<?, ?>) copy(List.of(owner, key)).get(0).held).get(key)).isEqualTo("found");
  }

  @Test
  void aRefusalNamesTheClassAtFault() {
    IntSupplier lambda = () -> 1;
    assertThatThrownBy(() -> copy(holding(lambda)))
        .hasMessageContaining("ObjectCopiesTest$$Lambda")
        .hasMessageContaining("does not extend Serializable");
    assertThatThrownBy(() -> copy(List.of(Stream.of(1))))
        .hasMessageContaining("java.util.stream.ReferencePipeline$Head");
  }

  @Test
  void classesComeFromTheContextClassLoader() throws Exception {
    URL classes = getClass().getProtectionDomain().getCodeSource().getLocation();
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {classes}, null)) {
      Object proxy = Proxy.newProxyInstance(usual, new Class<?>[] {Marker.class}, new Handler());
      Thread.currentThread().setContextClassLoader(loader);
      assertThat(copy(List.of(new Plain(1), new Handler(), proxy)))
          .allMatch(copy -> copy.getClass().getClassLoader() == loader);
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
  }
}
