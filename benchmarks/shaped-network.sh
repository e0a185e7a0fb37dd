# shellcheck shell=bash
# Sourced by benchmarks: servers as network namespaces, joined by a switch over shaped links.
# Nothing is added to the machine's own namespace. Needs root and iproute2.

prefix=jccl$$
namespaces=()

# make_network SERVERS RATE: server N is the namespace $prefix-N, with one interface, eth0.
make_network() {
  local servers=$1 rate=$2 switch=$prefix-switch server
  add_namespace "$switch"
  ip -n "$switch" link add br0 type bridge
  ip -n "$switch" link set br0 up
  for ((server = 0; server < servers; server++)); do
    add_namespace "$prefix-$server"
    ip -n "$switch" link add "port$server" type veth peer name eth0 netns "$prefix-$server"
    ip -n "$switch" link set "port$server" master br0 up
    ip -n "$prefix-$server" address add "10.77.0.$((server + 1))/24" dev eth0
    ip -n "$prefix-$server" link set eth0 up
    shape "$prefix-$server" eth0 "$rate"
    shape "$switch" "port$server" "$rate"
  done
}

add_namespace() {
  ip netns add "$1"
  namespaces+=("$1")
  ip -n "$1" link set lo up
}

shape() {
  tc -n "$1" qdisc add dev "$2" root tbf rate "$3" burst 256kb latency 20ms
}

remove_network() {
  local namespace
  for namespace in "${namespaces[@]}"; do
    ip netns delete "$namespace"
  done
  namespaces=()
}
