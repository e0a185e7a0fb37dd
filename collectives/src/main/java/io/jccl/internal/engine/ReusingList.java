package io.jccl.internal.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** A list that keeps its items when cleared, and hands them out again. */
public final class ReusingList<T> {
  private final List<T> items = new ArrayList<>();
  private final Supplier<T> factory;
  private int size;

  ReusingList(Supplier<T> factory) {
    this.factory = factory;
  }

  /** The item past the end, which {@link #add} makes part of the list. */
  T spare() {
    if (size == items.size()) {
      items.add(factory.get());
    }
    return items.get(size);
  }

  /** Puts a new item before the spare, to be added first. */
  T insertSpare() {
    return put(size);
  }

  /** Adds an item in the middle of the list. The spare stays the spare. */
  T insert(int index) {
    T item = put(index);
    size++;
    return item;
  }

  private T put(int index) {
    items.add(index, items.size() > size + 1 ? items.remove(items.size() - 1) : factory.get());
    return items.get(index);
  }

  void add() {
    size++;
  }

  public int size() {
    return size;
  }

  public T get(int index) {
    return items.get(index);
  }

  void clear() {
    size = 0;
  }
}
