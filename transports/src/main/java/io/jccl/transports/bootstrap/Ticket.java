package io.jccl.transports.bootstrap;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a unique id stands for. */
record Ticket(Secret secret, Endpoint meetingPoint) {
  private static final Pattern FORM = Pattern.compile("jccl1(-tls)?:([\\w-]{43})@(\\S{1,1024})");

  /** The message never shows the id, for it holds the secret. */
  static Ticket decode(String id) {
    Matcher parts = FORM.matcher(id.strip());
    try {
      if (parts.matches()) {
        return new Ticket(
            Secret.decode(parts.group(2), parts.group(1) != null), Endpoint.parse(parts.group(3)));
      }
      throw new IllegalArgumentException("it does not have the form jccl1:SECRET@ADDRESSES");
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "the unique id is not what UniqueId.encode() gives: " + e.getMessage(), e);
    }
  }

  String encode() {
    return (secret.needsTls() ? "jccl1-tls:" : "jccl1:") + secret.encode() + "@" + meetingPoint;
  }
}
