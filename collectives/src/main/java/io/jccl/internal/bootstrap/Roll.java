package io.jccl.internal.bootstrap;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What is known so far of all ranks' answers to one question. Rolls only grow, and merge in any
 * order, so ranks that pass on whatever is new to them all end with the same, and none has to lead.
 * Equal answers share an entry, which keeps a roll small on thousands of ranks. Never changed once
 * it is made.
 *
 * @param number tells apart the rolls of one topic
 * @param answers each answer, and the ranks that gave it
 * @param calls after a mismatch, the calls around it, and the ranks that made each
 * @param inCall the ranks that were in a call when they answered
 * @param askers the ranks that put the question before they heard it from another
 * @param gone the ranks that a neighbour has lost, or seen close
 */
public record Roll(
    Topic topic,
    long number,
    Map<String, BitSet> answers,
    Map<String, BitSet> calls,
    BitSet inCall,
    BitSet askers,
    BitSet gone) {

  public enum Topic {
    /** What were your last calls, when the communicator failed? */
    FAILURE,
    /** What are your last calls? One of us has waited long. */
    STALL,
    /** What was your call of this number? Answered once it is made. */
    AGREEMENT,
    /** Are you there? The asker cannot reach a rank, which its neighbours may have seen close. */
    PRESENCE
  }

  /** Equal for the rolls that answer one question. */
  public record Key(Topic topic, long number) {
    public Roll blank() {
      return new Roll(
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

  public Roll withAnswer(int rank, String answer, boolean isInCall, boolean isAsker) {
    Roll own = key().blank();
    own.answers.computeIfAbsent(answer, unused -> new BitSet()).set(rank);
    own.inCall.set(rank, isInCall);
    own.askers.set(rank, isAsker);
    return merge(own);
  }

  public Roll withCalls(int rank, List<String> made) {
    Roll own = key().blank();
    made.forEach(call -> own.calls.computeIfAbsent(call, unused -> new BitSet()).set(rank));
    return merge(own);
  }

  public Roll withGone(BitSet ranks) {
    return new Roll(topic, number, answers, calls, inCall, askers, union(gone, ranks));
  }

  public Roll merge(Roll other) {

    return new Roll(
        topic,
        number,
        union(answers, other.answers),
        union(calls, other.calls),
        union(inCall, other.inCall),
        union(askers, other.askers),
        union(gone, other.gone));
  }

  public BitSet answered() {
    return answers.values().stream().reduce(new BitSet(), Roll::union);
  }

  /** Whether no more answers are to be expected. */
  public boolean isComplete(int ranks) {
    return union(answered(), gone).nextClearBit(0) >= ranks;
  }

  private static Map<String, BitSet> union(Map<String, BitSet> a, Map<String, BitSet> b) {
    Map<String, BitSet> both = new TreeMap<>(a);
    b.forEach((text, ranks) -> both.merge(text, ranks, Roll::union));
    return both;
  }

  private static BitSet union(BitSet a, BitSet b) {
    BitSet both = (BitSet) a.clone();
    both.or(b);
    return both;
  }
}
