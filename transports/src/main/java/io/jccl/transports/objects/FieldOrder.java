package io.jccl.transports.objects;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.apache.commons.lang3.ClassUtils;
import org.jspecify.annotations.Nullable;

/**
 * The reference fields of a graph's plain objects, in the order in which a reader is to set them. A
 * <em>plain</em> object is one that is not {@code Serializable}, and an <em>owner</em> is a plain
 * object that has reference fields.
 *
 * <p>The order matters because a map or set hashes its keys while it is read, so their fields must
 * be set by then. First come the fields whose values hold no such key. The others follow depth
 * first, each after all fields that its value leads to, which is Java serialization's own order.
 *
 * @param owners the plain objects that have reference fields, compared by identity
 */
record FieldOrder(Set<Object> owners, List<Slot> slots) {
  /** One field of one object. The index counts the owner's reference fields. */
  record Slot(Object owner, int index, @Nullable Object value) {}

  /**
   * Finds the order by serializing the graph into a null stream, since only a class's {@code
   * writeObject} knows what it refers to.
   */
  static FieldOrder of(@Nullable Object root, Surrogates surrogates) throws IOException {
    Search search = new Search(surrogates);
    search.writeObject(root);
    List<Slot> first = new ArrayList<>();
    List<Slot> rest = new ArrayList<>();
    OwnerProbe probe = new OwnerProbe(surrogates, new IdentityHashMap<>());
    for (Slot slot : search.slots) {
      Object value = slot.value();
      boolean holdsNoKey = value == null || surrogates.isOwner(value) || !probe.mayHoldOwner(value);
      (holdsNoKey ? first : rest).add(slot);
      if (!holdsNoKey) {
        // An ObjectOutputStream skips the objects that it has already written, so the same probe
        // would not find this value's owner again in a later value.
        probe = new OwnerProbe(surrogates, probe.heldOwner);
      }
    }
    first.addAll(rest);
    return new FieldOrder(search.owners, first);
  }

  /**
   * Lists the owners' reference fields depth first: a field is listed after all fields that can be
   * reached from its value.
   */
  private static final class Search extends GraphOutput {
    private final Set<Object> owners = Collections.newSetFromMap(new IdentityHashMap<>());
    private final List<Slot> slots = new ArrayList<>();

    Search(Surrogates surrogates) throws IOException {
      super(OutputStream.nullOutputStream(), surrogates);
    }

    @Override
    Object replaceOwner(Object owner) {
      owners.add(owner);
      return new OwnerMarker(this, owner);
    }

    void visit(Object owner) throws IOException {
      PlainFields fields = surrogates.fieldsOf(owner.getClass());
      for (int index = 0; index < fields.referenceCount(); index++) {
        Object value = fields.reference(owner, index);
        writeObject(value);
        slots.add(new Slot(owner, index, value));
      }
    }
  }

  /**
   * Stands for an owner in a {@link Search}, and visits the owner's fields when it is serialized.
   * By then the stream has recorded the owner as written, so a cycle back to the owner ends there.
   */
  private static final class OwnerMarker implements Serializable {
    private static final long serialVersionUID = 1;

    private final transient Search search;
    private final transient Object owner;

    OwnerMarker(Search search, Object owner) {
      this.search = search;
      this.owner = owner;
    }

    private void writeObject(ObjectOutputStream out) throws IOException {
      search.visit(owner);
    }
  }

  /** Finds out whether values hold an owner, and looks into each object only once. */
  private static final class OwnerProbe extends GraphOutput {
    /** For each object that was met, whether the value in which it was met held an owner. */
    private final IdentityHashMap<Object, Boolean> heldOwner;

    private final List<Object> met = new ArrayList<>();
    private boolean found;

    OwnerProbe(Surrogates surrogates, IdentityHashMap<Object, Boolean> heldOwner)
        throws IOException {
      super(OutputStream.nullOutputStream(), surrogates);
      this.heldOwner = heldOwner;
    }

    boolean mayHoldOwner(Object value) throws IOException {
      if (isLeaf(value)) {
        return false;
      }
      writeObject(value);
      met.forEach(object -> heldOwner.put(object, found));
      met.clear();
      return found;
    }

    private static boolean isLeaf(Object value) {
      return value instanceof String
          || value instanceof Enum
          || ClassUtils.isPrimitiveWrapper(value.getClass());
    }

    @Override
    protected @Nullable Object replaceObject(@Nullable Object object) throws IOException {
      if (object == null || isLeaf(object)) {
        return null;
      }
      if (heldOwner.containsKey(object)) {
        found |= heldOwner.get(object);
        return null;
      }
      met.add(object);
      return super.replaceObject(object);
    }

    @Override
    @Nullable Object replaceOwner(Object owner) {
      found = true;
      return null;
    }
  }
}
