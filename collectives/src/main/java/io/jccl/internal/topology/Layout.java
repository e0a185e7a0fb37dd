package io.jccl.internal.topology;

import static io.jccl.internal.settings.Settings.quote;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Says which server and superpod each rank is in. A <em>superpod</em> is HCCL's name for a group of
 * servers that have faster links among them than to the rest. Superpods are numbered in the order
 * of their lowest ranks, and so are the servers within one, superpod after superpod. Immutable.
 */
public final class Layout {
  /** An AlltoAll numbers its shares with an {@code int}, and has one for each pair of ranks. */
  public static final int MAX_RANKS = 32_768;

  private static final Pattern SERVERS = Pattern.compile("(?:([0-9]{1,9})x)?([0-9]{1,9})");

  private final List<List<Integer>> servers = new ArrayList<>();
  private final List<Integer> superpodSizes = new ArrayList<>();
  private final int[] serverOfRank;
  private final int[] superpodOfRank;

  private Layout(List<String> hosts, List<String> superpods, int[] nearness) {
    serverOfRank = new int[hosts.size()];
    superpodOfRank = new int[hosts.size()];
    Map<String, Map<String, List<Integer>>> tree = new LinkedHashMap<>();
    for (int rank = 0; rank < hosts.size(); rank++) {
      tree.computeIfAbsent(superpods.get(rank), superpod -> new LinkedHashMap<>())
          .computeIfAbsent(hosts.get(rank), host -> new ArrayList<>())
          .add(rank);
    }
    for (Map<String, List<Integer>> superpod : tree.values()) {
      for (List<Integer> server : superpod.values()) {
        for (int rank : server) {
          serverOfRank[rank] = servers.size();
          superpodOfRank[rank] = superpodSizes.size();
        }
        servers.add(
            server.stream().sorted(Comparator.comparingInt(rank -> nearness[rank])).toList());
      }
      superpodSizes.add(superpod.size());
    }
  }

  /**
   * Groups ranks by the host and the superpod that each reported, given in rank order. A host whose
   * ranks name different superpods counts as a server in each.
   */
  public static Layout of(List<String> hosts, List<String> superpods) {
    return of(hosts, superpods, new int[hosts.size()]);
  }

  /**
   * Groups ranks likewise, and orders each server's ranks by their {@link Location#nearness} and
   * then by rank. A ring then enters and leaves each NUMA node only once.
   */
  public static Layout of(List<String> hosts, List<String> superpods, int[] nearness) {
    if (hosts.isEmpty() || hosts.size() > MAX_RANKS || hosts.size() != superpods.size()) {
      throw new IllegalArgumentException(
          "A layout needs a host and a superpod for each of 1 to %d ranks, but got %d and %d"
              .formatted(MAX_RANKS, hosts.size(), superpods.size()));
    }
    return new Layout(hosts, superpods, nearness);
  }

  /**
   * Reads the ranks of each server, with {@code /} between superpods: {@code 2,3/4} is 9 ranks on 3
   * servers in 2 superpods, and {@code 512x8} stands for 512 servers of 8.
   */
  public static Layout parse(String text) {
    List<String> hosts = new ArrayList<>();
    List<String> superpods = new ArrayList<>();
    String[] superpodTexts = text.split("/", -1);
    for (int superpod = 0; superpod < superpodTexts.length; superpod++) {
      for (String item : superpodTexts[superpod].split(",", -1)) {
        Matcher matcher = SERVERS.matcher(item.strip());
        if (!matcher.matches()) {
          throw bad(text, quote(item) + " is neither RANKS nor SERVERSxRANKS");
        }
        int count = matcher.group(1) == null ? 1 : Integer.parseInt(matcher.group(1));
        int size = Integer.parseInt(matcher.group(2));
        if (count == 0 || size == 0) {
          throw bad(text, quote(item) + " has no ranks");
        }
        if (hosts.size() + (long) count * size > MAX_RANKS) {
          throw bad(text, "it is over the limit of " + MAX_RANKS + " ranks");
        }
        for (int server = 0; server < count; server++) {
          hosts.addAll(Collections.nCopies(size, String.valueOf(hosts.size())));
        }
        superpods.addAll(Collections.nCopies(count * size, String.valueOf(superpod)));
      }
    }
    return of(hosts, superpods);
  }

  private static IllegalArgumentException bad(String text, String reason) {
    return new IllegalArgumentException(
        "Bad layout %s: %s. Expected the ranks of each server, with / between superpods, as in %s."
            .formatted(quote(text), reason, "2,3/4 or 512x8"));
  }

  /** Returns the same layout with each server's ranks in rising order, whatever their nearness. */
  public Layout inRankOrder() {
    return of(
        Arrays.stream(serverOfRank).mapToObj(String::valueOf).toList(),
        Arrays.stream(superpodOfRank).mapToObj(String::valueOf).toList());
  }

  public int ranks() {
    return serverOfRank.length;
  }

  public int serverCount() {
    return servers.size();
  }

  public int superpodCount() {
    return superpodSizes.size();
  }

  public int serverOf(int rank) {
    return serverOfRank[rank];
  }

  public int superpodOf(int rank) {
    return superpodOfRank[rank];
  }

  public boolean sameServer(int rank, int other) {
    return serverOfRank[rank] == serverOfRank[other];
  }

  /** How many ranks share a rank's server, itself included. */
  public int serverSize(int rank) {
    return servers.get(serverOf(rank)).size();
  }

  /** The ranks of each server, ordered by {@link Location#nearness} and then by rank. */
  public List<List<Integer>> servers() {
    return Collections.unmodifiableList(servers);
  }

  /** How many servers each superpod has. */
  public List<Integer> superpodSizes() {
    return Collections.unmodifiableList(superpodSizes);
  }

  /** The shape as {@link #parse} reads it. It does not show which ranks are where. */
  @Override
  public String toString() {
    List<String> superpods = new ArrayList<>();
    int first = 0;
    for (int count : superpodSizes) {
      List<String> sizes =
          servers.subList(first, first + count).stream().map(ranks -> "" + ranks.size()).toList();
      boolean uniform = count > 1 && sizes.stream().distinct().count() == 1;
      superpods.add(uniform ? count + "x" + sizes.get(0) : String.join(",", sizes));
      first += count;
    }
    return String.join("/", superpods);
  }
}
