package io.jccl.internal.bootstrap;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What is known so far of all ranks' answers to one question. The ranks spread it by gossip. A
 * merge only adds information, and merges give the same result in any order. So if each rank passes
 * on whatever is new to it, all end with the same knowledge, and no coordinator is needed. Equal
 * answers share an entry, which keeps the message small on thousands of ranks. An instance is never
 * changed once it is made.
 *
 * @param number tells apart the questions of one topic
 * @param answers each answer, and the ranks that gave it
 * @param calls after a mismatch, the calls around it, and the ranks that made each
 * @param inCall the ranks that were in a call when they answered
 * @param askers the ranks that put the question before they heard it from another
 * @param gone the ranks that have closed, died or fallen silent, as a rank connected to them saw
 */
public record RankStatuses(
    Topic topic,
    long number,
    Map<String, BitSet> answers,
    Map<String, BitSet> calls,
    BitSet inCall,
    BitSet askers,
    BitSet gone) {

  /** The question that the ranks answer. */
  public enum Topic {
    /** What were your last calls, when the communicator failed? */
    FAILURE,
    /** What are your last calls? A rank has waited long. */
    STALL,
    /** What was your call of this number? A rank answers once it has made that call. */
    AGREEMENT,
    /** Are you there? The asker cannot reach a rank, and others may have seen that rank close. */
    PRESENCE
  }

  /** Identifies one question, and so the statuses that can be merged. */
  public record Key(Topic topic, long number) {
    public RankStatuses blank() {
      return new RankStatuses(
          topic,
          number,
          new TreeMap<>(),
          new TreeMap<>(),
          new BitSet(),
          new BitSet(),
          new BitSet());
    }
  }

  public Key key() {
    return new Key(topic, number);
  }

  public RankStatuses withAnswer(int rank, String answer, boolean isInCall, boolean isAsker) {
    RankStatuses own = key().blank();
    own.answers.computeIfAbsent(answer, unused -> new BitSet()).set(rank);
    own.inCall.set(rank, isInCall);
    own.askers.set(rank, isAsker);
    return merge(own);
  }

  public RankStatuses withCalls(int rank, List<String> made) {
    RankStatuses own = key().blank();
    made.forEach(call -> own.calls.computeIfAbsent(call, unused -> new BitSet()).set(rank));
    return merge(own);
  }

  public RankStatuses withGone(BitSet ranks) {
    return new RankStatuses(topic, number, answers, calls, inCall, askers, union(gone, ranks));
  }

  public RankStatuses merge(RankStatuses other) {

    return new RankStatuses(
        topic,
        number,
        union(answers, other.answers),
        union(calls, other.calls),
        union(inCall, other.inCall),
        union(askers, other.askers),
        union(gone, other.gone));
  }

  public BitSet answered() {
    return answers.values().stream().reduce(new BitSet(), RankStatuses::union);
  }

  /** Whether no more answers are to be expected. */
  public boolean isComplete(int ranks) {
    return union(answered(), gone).nextClearBit(0) >= ranks;
  }

  private static Map<String, BitSet> union(Map<String, BitSet> a, Map<String, BitSet> b) {
    Map<String, BitSet> both = new TreeMap<>(a);
    b.forEach((text, ranks) -> both.merge(text, ranks, RankStatuses::union));
    return both;
  }

  private static BitSet union(BitSet a, BitSet b) {
    BitSet both = (BitSet) a.clone();
    both.or(b);
    return both;
  }
}
