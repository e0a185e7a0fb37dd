package io.jccl.internal.schedule;

/** The numbers of the {@link Operator} shares that a buffer holds, as an arithmetic sequence. */
public record Shares(int first, int stride, int count) {
  public static final Shares NONE = new Shares(0, 1, 0);

  static Shares first(int count) {
    return new Shares(0, 1, count);
  }

  static Shares only(int share) {
    return new Shares(share, 1, 1);
  }

  public int get(int index) {
    return first + index * stride;
  }

  /** The position of a share in the buffer, or -1. */
  public int indexOf(int share) {
    int distance = share - first;
    return distance >= 0 && distance % stride == 0 && distance / stride < count
        ? distance / stride
        : -1;
  }

  public boolean contains(int share) {
    return indexOf(share) >= 0;
  }
}
