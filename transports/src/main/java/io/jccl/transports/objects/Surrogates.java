package io.jccl.transports.objects;

import java.io.Externalizable;
import java.io.IOException;
import java.io.NotSerializableException;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.jspecify.annotations.Nullable;

/**
 * Decides how each class of one object graph is copied, and makes the {@link Surrogate}s that are
 * written in the place of some objects. A <em>plain</em> object is one that Java serialization
 * cannot copy.
 */
final class Surrogates {
  private enum Kind {
    SERIALIZABLE,
    SCALA_OBJECT,
    OPTIONAL,
    RECORD,
    /** A part of one of the JDK's collections, such as a sublist, a key set or an entry. */
    VIEW,
    KRYO,
    FIELDS
  }

  private final Map<Class<?>, Kind> kinds = new HashMap<>();
  private final Map<Class<?>, PlainFields> fields = new HashMap<>();
  private @Nullable PlainKryo kryo;

  /**
   * Returns whether the object is plain and has reference fields, which its surrogate leaves out.
   */
  boolean isOwner(Object object) throws NotSerializableException {
    Class<?> type = object.getClass();
    return kindOf(type) == Kind.FIELDS && fieldsOf(type).referenceCount() > 0;
  }

  /** Returns what Java serialization is to write for the object, which may be the object itself. */
  Object of(Object object) throws IOException {
    if (object instanceof String text && text.length() >= Surrogate.OfLongString.MIN_CHARS) {
      return new Surrogate.OfLongString(text);
    }
    Class<?> type = object.getClass();
    return switch (kindOf(type)) {
      case SERIALIZABLE -> object;
      case SCALA_OBJECT -> new Surrogate.OfScalaObject(type);
      case OPTIONAL -> new Surrogate.OfOptional(((Optional<?>) object).orElse(null));
      case RECORD -> Surrogate.OfRecord.of(object);
      case VIEW -> contentsOf(object);
      case KRYO -> new Surrogate.OfKryo(type, kryo().toBytes(object));
      case FIELDS -> new Surrogate.OfFields(type, fieldsOf(type).primitivesOf(object));
    };
  }

  PlainFields fieldsOf(Class<?> type) throws NotSerializableException {
    PlainFields known = fields.get(type);
    if (known == null) {
      known = new PlainFields(type, kryo());
      fields.put(type, known);
    }
    return known;
  }

  PlainKryo kryo() {
    if (kryo == null) {
      kryo = new PlainKryo();
    }
    return kryo;
  }

  private Kind kindOf(Class<?> type) {
    return kinds.computeIfAbsent(type, this::classify);
  }

  private Kind classify(Class<?> type) {
    if (isSerializable(type)) {
      return Kind.SERIALIZABLE;
    }
    if (isScalaObject(type)) {
      return Kind.SCALA_OBJECT;
    }
    if (type == Optional.class) {
      return Kind.OPTIONAL;
    }
    if (type.isRecord()) {
      return Kind.RECORD;
    }
    boolean ofJdk = type.getName().startsWith("java.");
    boolean isContainer =
        Collection.class.isAssignableFrom(type)
            || Map.class.isAssignableFrom(type)
            || Map.Entry.class.isAssignableFrom(type);
    if (isContainer && ofJdk && !Modifier.isPublic(type.getModifiers())) {
      return Kind.VIEW;
    }
    // Kryo would rebuild a user's collection by adding its elements, and lose its other fields.
    return (ofJdk || !isContainer) && kryo().hasSerializerFor(type) ? Kind.KRYO : Kind.FIELDS;
  }

  /**
   * Returns whether the class is left to Java serialization. That cannot deserialize a {@code
   * Serializable} class whose nearest non-serializable superclass lacks a no-argument constructor.
   * Such a class counts as plain and is copied by its fields, unless it is {@code Externalizable}
   * or has a {@code writeObject} method, which may write something other than its fields.
   */
  private static boolean isSerializable(Class<?> type) {
    boolean writesItself = Externalizable.class.isAssignableFrom(type);
    Class<?> base = type;
    while (Serializable.class.isAssignableFrom(base)) {
      base = base.getSuperclass();
    }
    if (base == type || base == Object.class) {
      return base != type;
    }
    for (Class<?> level = type; level != base; level = level.getSuperclass()) {
      writesItself |=
          Arrays.stream(level.getDeclaredMethods())
              .anyMatch(method -> method.getName().equals("writeObject"));
    }
    return writesItself
        || Arrays.stream(base.getDeclaredConstructors())
            .anyMatch(
                one -> one.getParameterCount() == 0 && !Modifier.isPrivate(one.getModifiers()));
  }

  private static boolean isScalaObject(Class<?> type) {
    Field instance =
        type.getName().endsWith("$")
            ? FieldUtils.getDeclaredField(type, Surrogate.OfScalaObject.INSTANCE_FIELD, true)
            : null;
    return instance != null && Modifier.isStatic(instance.getModifiers());
  }

  /** Returns a new collection with the view's elements, in the view's order. */
  private static Object contentsOf(Object view) {
    if (view instanceof Map.Entry<?, ?> entry) {
      return new AbstractMap.SimpleEntry<>(entry);
    }
    if (view instanceof Map<?, ?> map) {
      return map instanceof SortedMap<?, ?> sorted
          ? new TreeMap<>(sorted)
          : new LinkedHashMap<>(map);
    }
    if (view instanceof SortedSet<?> sorted) {
      return new TreeSet<>(sorted);
    }
    if (!(view instanceof Set<?> set)) {
      return new ArrayList<>((Collection<?>) view);
    }
    boolean byIdentity = view.getClass().getEnclosingClass() == IdentityHashMap.class;
    Set<Object> copy =
        byIdentity ? Collections.newSetFromMap(new IdentityHashMap<>()) : new LinkedHashSet<>();
    // A map's iterator may give the same entry object each time, where toArray copies each.
    Collections.addAll(copy, set.toArray());
    return copy;
  }
}
