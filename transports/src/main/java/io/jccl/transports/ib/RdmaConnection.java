package io.jccl.transports.ib;

import io.jccl.presets.HostKernels;
import io.jccl.spi.Deadline;
import io.jccl.spi.HostMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Moves numbered <em>frames</em> of bytes to a peer, and the peer's frames here, by RDMA writes.
 * Each direction has 16 <em>slots</em>, which are registered buffers for one frame each, and frame
 * n uses slot n mod 16 at both ends. A frame is announced by an <em>immediate</em>, the 32 bits
 * that a write can deliver to the peer's completion queue. The immediate holds the frame's kind,
 * slot and length, so frames may overtake each other on different queue pairs.
 *
 * <p>A sender with many bytes first sends an <em>offer</em>, a request to send them. The receiver
 * sends two kinds of <em>answer</em>, on the first queue pair: a <em>grant</em> says where to write
 * offered bytes, and a <em>credit</em> returns the slots that it has emptied.
 */
final class RdmaConnection implements QueuePairs.Listener, AutoCloseable {
  static final int SLOTS = 16;

  /** This many writes of {@link #writeAhead} may be unacknowledged. */
  static final int MAX_WRITES_AHEAD = 256;

  /** A frame whose bytes are in its slot. */
  static final int IN_SLOT = 0;

  /** A frame whose bytes are where a grant asked for them. */
  static final int PLACED = 1;

  /** A frame with no bytes, whose length says how many bytes wait for a grant. */
  static final int OFFER = 2;

  private static final int GRANT = 3;
  private static final int CREDIT = 4;

  private static final int LENGTH_BITS = 24;
  private static final int KIND_SHIFT = 28;
  private static final int ANSWER_ID = SLOTS;
  private static final int MAX_ANSWERS = 2 * SLOTS;

  /**
   * Each send queue has room for two work requests for each frame in flight, a plain write and a
   * write with the immediate, and for the answers. As many receives are posted, which is more than
   * the peer's frames and answers can use up.
   */
  private static final int DEPTH = 2 * SLOTS + MAX_ANSWERS;

  /**
   * When a frame is split over several queue pairs, each part but the last is a multiple of this
   * size, as in NCCL.
   */
  private static final int PART_UNIT_BYTES = 128;

  // These are offsets in the connection's registered memory. The peer writes its grants to
  // GRANT_IN, and this end sends its own from GRANT_OUT. A grant is an address and a remote key.
  private static final int GRANT_IN = 0;
  private static final int SPARE_BYTE = 32;
  private static final int GRANT_OUT = 64;
  private static final int GRANT_BYTES = Long.BYTES + Integer.BYTES;
  private static final int FIRST_SLOT = 128;

  final ProtectionDomain domain;
  final QueuePairs pairs;
  final MemoryRegion region;
  final ByteBuffer words;

  private final HostMemory memory;
  private final boolean splits;
  private final long adaptiveRoutingBytes;

  // For each slot, these hold how many parts of the outgoing frame are unacknowledged, how many
  // parts of the incoming frame have arrived, and that frame's immediate.
  private final int[] unacknowledged = new int[SLOTS];
  private final int[] arrivals = new int[SLOTS];
  private final int[] immediates = new int[SLOTS];

  private int slotBytes;
  private long peerMemory;
  private int peerKey;
  private int arrivalsPerFrame;
  private int answersInFlight;
  private long credited;
  private int grantedBytes;

  RdmaConnection(ProtectionDomain domain, int peer, int bufferBytes) throws IOException {
    this.domain = domain;
    splits = domain.context.isOn("MCCL_IB_SPLIT_DATA_ON_QPS");
    adaptiveRoutingBytes = domain.context.setting("MCCL_IB_AR_THRESHOLD", Long.class).orElseThrow();
    slotBytes = Math.min(bufferBytes / SLOTS, IbLink.CHUNK_BYTES) & -64;
    pairs =
        new QueuePairs(
            domain,
            peer,
            domain.intSetting("MCCL_IB_QPS_PER_CONNECTION"),
            DEPTH + MAX_WRITES_AHEAD,
            DEPTH);
    memory = domain.context.allocate(FIRST_SLOT + 2L * SLOTS * slotBytes);
    words =
        HostKernels.bufferAt(memory.address(), (int) memory.bytes()).order(ByteOrder.LITTLE_ENDIAN);
    try {
      region = domain.register(memory.address(), memory.bytes());
    } catch (IOException e) {
      pairs.close();
      memory.close();
      throw e;
    }
  }

  /** Returns the addresses, keys and sizes that the peer needs for {@link #connect}. */
  byte[] connectInfo() {
    ByteBuffer out =
        ByteBuffer.allocate(PortAddress.BYTES + Long.BYTES + (3 + pairs.count()) * Integer.BYTES);
    domain.address.writeTo(out);
    out.putLong(memory.address()).putInt(region.remoteKey()).putInt(slotBytes);
    out.putInt(partsPerFrame()).asIntBuffer().put(pairs.numbers());
    return out.array();
  }

  void connect(byte[] connectInfo, Deadline deadline) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(connectInfo);
    PortAddress address = PortAddress.readFrom(in);
    if (address.roce() != domain.address.roce()) {
      throw new IOException(
          "%s is on %s and the peer's port is not. Choose ports of one kind with MCCL_IB_HCA"
              .formatted(domain.port, domain.port.linkLayer()));
    }
    peerMemory = in.getLong();
    peerKey = in.getInt();
    slotBytes = Math.min(slotBytes, in.getInt());
    arrivalsPerFrame = in.getInt();
    int[] numbers = new int[pairs.count()];
    in.asIntBuffer().get(numbers);
    pairs.connect(address, numbers, deadline);
  }

  /** Sends an empty message on each queue pair, to learn whether packets get through. */
  void probe() {
    for (int pair = 0; pair < pairs.count(); pair++) {
      answer(pair, CREDIT, 0, 0);
    }
  }

  boolean isAnswering() {
    return answersInFlight > 0;
  }

  void poll() {
    pairs.poll(this);
  }

  @Override
  public void onArrival(int immediate) {
    int kind = kindOf(immediate);
    if (kind == CREDIT) {
      credited += lengthOf(immediate);
    } else if (kind == GRANT) {
      grantedBytes = lengthOf(immediate);
    } else {
      int slot = slotOf(immediate >>> LENGTH_BITS);
      arrivals[slot]++;
      immediates[slot] = immediate;
    }
  }

  @Override
  public void onCompletion(int id) {
    if (id == ANSWER_ID) {
      answersInFlight--;
    } else {
      unacknowledged[id]--;
    }
  }

  static int slotOf(long frame) {
    return (int) frame & (SLOTS - 1);
  }

  static int kindOf(int immediate) {
    return immediate >>> KIND_SHIFT;
  }

  static int lengthOf(int immediate) {
    return immediate & ((1 << LENGTH_BITS) - 1);
  }

  int slotBytes() {
    return slotBytes;
  }

  long incomingSlot(long frame) {
    return memory.address() + FIRST_SLOT + (long) slotOf(frame) * slotBytes;
  }

  /**
   * Returns the address of the slot into which a frame's bytes are copied if the adapter cannot
   * read them from their source.
   */
  long outgoingSlot(long frame) {
    return incomingSlot(frame) + (long) SLOTS * slotBytes;
  }

  /** The address of a registered byte that nobody reads, as a target for {@link GpuFlush}. */
  long spareByte() {
    return memory.address() + SPARE_BYTE;
  }

  /** The position of an address in {@link #words}. */
  int indexOf(long address) {
    return (int) (address - memory.address());
  }

  void sendToSlot(long frame, long source, int sourceKey, int bytes) {
    send(
        frame,
        IN_SLOT,
        bytes,
        source,
        sourceKey,
        peerMemory + indexOf(incomingSlot(frame)),
        peerKey);
  }

  void sendOffer(long frame, int bytes) {
    send(frame, OFFER, bytes, 0, 0, peerMemory, peerKey);
  }

  /**
   * Writes a frame on one queue pair, chosen round-robin. Under {@code MCCL_IB_SPLIT_DATA_ON_QPS},
   * it splits the frame evenly over all queue pairs instead.
   */
  void send(
      long frame, int kind, int length, long source, int sourceKey, long target, int targetKey) {
    int slot = slotOf(frame);
    int immediate = kind << KIND_SHIFT | slot << LENGTH_BITS | length;
    int bytes = kind == OFFER ? 0 : length;
    int parts = partsPerFrame();
    int partBytes = ((bytes + parts - 1) / parts + PART_UNIT_BYTES - 1) & -PART_UNIT_BYTES;
    unacknowledged[slot] = parts;
    for (int part = 0; part < parts; part++) {
      int pair = splits ? part : (int) (frame % pairs.count());
      int start = Math.min(bytes, part * partBytes);
      int left = Math.min(partBytes, bytes - start);
      // A switch may route the packets of a plain write adaptively, but not those of a write with
      // an immediate. So the bytes go first, and the immediate follows alone.
      if (bytes > adaptiveRoutingBytes && left > 0) {
        pairs.post(
            pair, Verbs.WRITE, slot, source + start, sourceKey, left, target + start, targetKey, 0);
        left = 0;
      }
      pairs.post(
          pair,
          Verbs.WRITE_WITH_IMMEDIATE,
          slot,
          source + start,
          sourceKey,
          left,
          target + start,
          targetKey,
          immediate);
    }
  }

  /** Writes bytes that the peer has once this frame, which is yet to be sent, has arrived. */
  void writeAhead(long frame, long source, int sourceKey, int bytes, long target, int targetKey) {
    int pair = (int) (frame % pairs.count());
    pairs.post(pair, Verbs.WRITE, slotOf(frame), source, sourceKey, bytes, target, targetKey, 0);
  }

  private int partsPerFrame() {
    return splits ? pairs.count() : 1;
  }

  /** Returns whether the peer's adapter has all of a frame that was sent. */
  boolean isAcknowledged(long frame) {
    return unacknowledged[slotOf(frame)] == 0;
  }

  /** Returns how many frames the peer has consumed, as far as its credits say. */
  long credited() {
    return credited;
  }

  /** Returns the length of a grant that has come and has not yet been taken, and otherwise 0. */
  int takeGrant() {
    int bytes = grantedBytes;
    grantedBytes = 0;
    return bytes;
  }

  /** The address at which the last grant wants its bytes, or 0 if it wants them in the slots. */
  long grantAddress() {
    return words.getLong(GRANT_IN);
  }

  int grantKey() {
    return words.getInt(GRANT_IN + Long.BYTES);
  }

  boolean hasArrived(long frame) {
    return arrivals[slotOf(frame)] == arrivalsPerFrame;
  }

  /** Returns the immediate of a frame that has arrived, and readies its slot for the next. */
  int take(long frame) {
    arrivals[slotOf(frame)] = 0;
    return immediates[slotOf(frame)];
  }

  /** Whether there is room for a credit or a grant. */
  boolean canAnswer() {
    return answersInFlight < MAX_ANSWERS;
  }

  void credit(int frames) {
    answer(0, CREDIT, frames, 0);
  }

  /**
   * Tells the peer where to write offered bytes. All bytes of the previous grant must have come.
   */
  void grant(long address, int key, int bytes) {
    words.putLong(GRANT_OUT, address).putInt(GRANT_OUT + Long.BYTES, key);
    answer(0, GRANT, bytes, GRANT_BYTES);
  }

  private void answer(int pair, int kind, int length, int bytes) {
    answersInFlight++;
    pairs.post(
        pair,
        Verbs.WRITE_WITH_IMMEDIATE,
        ANSWER_ID,
        memory.address() + GRANT_OUT,
        region.localKey(),
        bytes,
        peerMemory + GRANT_IN,
        peerKey,
        kind << KIND_SHIFT | length);
  }

  @Override
  public void close() {
    pairs.close();
    domain.deregister(region);
    memory.close();
  }
}
