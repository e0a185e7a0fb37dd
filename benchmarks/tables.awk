# Turns the lines of benchmarks/peers into two Markdown tables: the ratios, and the times behind them.
# With -v plot=FILE it also writes the ratios there, a block for each comparison, for plot.gnuplot.

BEGIN {
  sizeCount = split("8 1024 65536 1048576 16777216 67108864", sizes, " ")
  columns = "8 B | 1 KiB | 64 KiB | 1 MiB | 16 MiB | 64 MiB"
}

/^# / {
  print substr($0, 3) "\n"
  next
}

{
  if (!($1 in seen)) contenders[++contenderCount] = $1
  seen[$1]
  # The values are inserted in order, since not every awk can sort.
  for (at = ++rounds[$1, $2]; at > 1 && times[$1, $2, at - 1] > $3 + 0; at--) times[$1, $2, at] = times[$1, $2, at - 1]
  times[$1, $2, at] = $3 + 0
}

function median(who, bytes) { return times[who, bytes, int(rounds[who, bytes] / 2) + 1] }

# Contenders are compared by their fastest rounds. On a virtual machine, a small call's time can triple for some rounds, so
# two medians may be of unlike conditions.
function best(who, bytes) { return times[who, bytes, 1] }

# A peer such as mpi stands for the fastest of the contenders mpi/LIBRARY at each size.
function fastest(peer, bytes,  c, least) {
  for (c = 1; c <= contenderCount; c++) {
    if (index(contenders[c] "/", peer "/") != 1) continue
    if (least == 0 || best(contenders[c], bytes) < least) least = best(contenders[c], bytes)
  }
  return least
}

function compare(title, ours, theirs, plotted,  i, ratio, logs) {
  if (!(ours in seen)) return
  printf "| %s |", title
  if (plot && plotted) printf "\"%s\"\n", title > plot
  for (i = 1; i <= sizeCount; i++) {
    ratio = fastest(theirs, sizes[i]) / best(ours, sizes[i])
    logs += log(ratio)
    printf " %.2f |", ratio
    if (plot && plotted) print sizes[i], ratio > plot
  }
  printf " **%.2f** |\n", exp(logs / sizeCount)
  if (plot && plotted) print "\n" > plot
}

function micros(value) { return sprintf(value < 1 ? "%.3f" : value < 10 ? "%.2f" : value < 100 ? "%.1f" : "%.0f", value) }

function timesOf(who,  i) {
  printf "| `%s` |", who
  for (i = 1; i <= sizeCount; i++) {
    printf " %s (%s–%s) |", micros(median(who, sizes[i])), micros(times[who, sizes[i], 1]),
      micros(times[who, sizes[i], rounds[who, sizes[i]]])
  }
  print ""
}

END {
  print "| Times as fast as the fastest MPI | " columns " | Mean |\n|---|--:|--:|--:|--:|--:|--:|--:|"
  compare("AllReduce, shared memory", "jccl", "mpi", 1)
  compare("AllReduce, shared buffers", "jccl-shared", "mpi", 1)
  compare("AllReduce, heap arrays", "jccl-heap", "mpi", 1)
  compare("AllReduce, 4 processes", "jccl-crowded", "mpi-crowded", 1)
  compare("AllReduce, TCP", "jccl-tcp", "mpi-tcp", 1)
  compare("AllReduce, TCP, beside Gloo instead", "jccl-tcp", "gloo", 0)
  compare("ReduceScatter", "jccl-reducescatter", "mpi-reducescatter", 0)
  compare("AllGather", "jccl-allgather", "mpi-allgather", 0)
  compare("Broadcast", "jccl-broadcast", "mpi-broadcast", 0)
  compare("AlltoAll", "jccl-alltoall", "mpi-alltoall", 0)
  if ("jccl-link" in seen) {
    link = median("jccl-link", 16777216)
    printf "\nOver a link of 1 Gbit/s, 16 MiB take %.1f ms: %.1f%% of the line rate.\n", link / 1000, 100 * 16777216 * 8 / 1000 / link
  }
  print "\n| Microseconds: median round (fastest–slowest) | " columns " |\n|---|--:|--:|--:|--:|--:|--:|"
  for (c = 1; c <= contenderCount; c++) if (contenders[c] != "jccl-link") timesOf(contenders[c])
}
