package io.jccl.internal.membership;

import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.RankStatuses;
import io.jccl.internal.failure.RankList;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Writes the ranks' statuses as the lines of a report. Each line begins with a line break.
 *
 * @param processWord what the launcher calls a process
 */
record StatusTable(List<Member> members, String processWord) {
  private static final int MAX_ROWS = 40;
  private static final int MAX_PLACES = 8;

  String lastCalls(RankStatuses statuses) {
    return table("Last calls, newest first:", statuses.answers().entrySet(), "no answer");
  }

  /**
   * Tabulates the first call that the ranks disagree on, or returns an empty text if none shows.
   */
  String firstDifference(RankStatuses statuses) {
    // A call's text begins with its number and a comma. Sorting by length first puts 9 before 10.
    Map<String, List<Map.Entry<String, BitSet>>> byNumber =
        new TreeMap<>(Comparator.comparingInt(String::length).thenComparing(text -> text));
    for (Map.Entry<String, BitSet> call : statuses.calls().entrySet()) {
      String[] parts = call.getKey().split(", ", 2);
      byNumber
          .computeIfAbsent(parts[0], number -> new ArrayList<>())
          .add(Map.entry(parts[1], call.getValue()));
    }
    return byNumber.entrySet().stream()
        .filter(call -> call.getValue().size() > 1)
        .findFirst()
        .map(call -> table("Each rank's " + call.getKey() + ":", call.getValue(), "not made"))
        .orElse("");
  }

  /**
   * Writes a table in which ranks with the same text share a row, so that the odd rank stands out.
   */
  private String table(String title, Collection<Map.Entry<String, BitSet>> known, String others) {
    List<Map.Entry<String, BitSet>> rows = new ArrayList<>(known);
    BitSet rest = RankList.others(new BitSet(), members.size());
    known.forEach(row -> rest.andNot(row.getValue()));
    if (!rest.isEmpty()) {
      rows.add(Map.entry(others, rest));
    }
    rows.sort(Comparator.comparingInt(row -> row.getValue().nextSetBit(0)));
    return "\n"
        + title
        + rows.stream()
            .limit(MAX_ROWS)
            .map(row -> "\n  " + RankList.of(row.getValue()) + ": " + row.getKey())
            .collect(Collectors.joining())
        + (rows.size() > MAX_ROWS ? "\n  and " + (rows.size() - MAX_ROWS) + " more rows" : "");
  }

  String whoIsMissing(RankStatuses statuses) {
    BitSet missing = RankList.others(statuses.inCall(), members.size());
    return missing.isEmpty()
        ? "\nNo rank is missing: all are in calls that wait for each other."
        : "\nMissing: " + RankList.of(missing) + "." + places(missing);
  }

  private String places(BitSet ranks) {
    return ranks.stream().limit(MAX_PLACES).mapToObj(this::place).collect(Collectors.joining());
  }

  String place(int rank) {
    Member member = members.get(rank);
    return "\nRank %s is in %s %s on host %s."
        .formatted(rank, processWord, member.executor(), member.machine());
  }
}
