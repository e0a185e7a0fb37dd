package io.jccl.transports.bootstrap;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The contents of a unique id: the communicator's secret, and the addresses of its rendezvous. */
record RendezvousId(Secret secret, Endpoint rendezvous) {
  private static final Pattern FORMAT = Pattern.compile("jccl1(-tls)?:([\\w-]{43})@(\\S{1,1024})");

  /** Parses a unique id. An error never shows the id, since it holds the secret. */
  static RendezvousId decode(String id) {
    Matcher parts = FORMAT.matcher(id.strip());
    try {
      if (parts.matches()) {
        return new RendezvousId(
            Secret.decode(parts.group(2), parts.group(1) != null), Endpoint.parse(parts.group(3)));
      }
      throw new IllegalArgumentException("it does not have the form jccl1:SECRET@ADDRESSES");
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "the unique id is not what UniqueId.encode() gives: " + e.getMessage(), e);
    }
  }

  String encode() {
    return (secret.needsTls() ? "jccl1-tls:" : "jccl1:") + secret.encode() + "@" + rendezvous;
  }
}
