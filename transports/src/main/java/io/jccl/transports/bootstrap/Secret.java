package io.jccl.transports.bootstrap;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The random key that only the ranks of one communicator know, and whether they prove it inside
 * TLS. The unique id carries both, so nobody on the network can downgrade a rank to plain TCP. It
 * has no {@code toString}, so that it cannot slip into a log.
 */
final class Secret {
  static final int BYTES = 32;

  private static final String ALGORITHM = "HmacSHA256";
  private static final SecureRandom RANDOM = new SecureRandom();

  // Each use of the HMAC begins with its own byte, so that no result can serve another purpose.
  private static final byte SERVER = 0;
  private static final byte CLIENT = 1;
  private static final byte CHILD = 2;
  private static final byte FINGERPRINT = 3;

  private final byte[] key;

  private final boolean needsTls;

  private Secret(byte[] key, boolean needsTls) {
    this.key = key;
    this.needsTls = needsTls;
  }

  static Secret random(boolean needsTls) {
    return new Secret(randomBytes(), needsTls);
  }

  static byte[] randomBytes() {
    byte[] bytes = new byte[BYTES];
    RANDOM.nextBytes(bytes);
    return bytes;
  }

  static Secret decode(String text, boolean needsTls) {
    return new Secret(Base64.getUrlDecoder().decode(text), needsTls);
  }

  boolean needsTls() {
    return needsTls;
  }

  String encode() {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(key);
  }

  /**
   * Computes one end's proof that it knows the key. The role, client or server, is part of it, so
   * that a proof cannot be reflected to the end that made it.
   */
  byte[] proof(boolean ofClient, byte[] verifierNonce, byte[] proverNonce, byte[] certificate) {
    return hmac(ofClient ? CLIENT : SERVER, verifierNonce, proverNonce, certificate);
  }

  /** Returns a short name for logs, which reveals nothing of the key. */
  String fingerprint() {
    return HexFormat.of().formatHex(hmac(FINGERPRINT), 0, 6);
  }

  /**
   * Returns the secret of a communicator that is split from this one. Each rank derives it locally,
   * so it never crosses the network.
   */
  Secret derive(String label) {
    return new Secret(hmac(CHILD, label.getBytes(StandardCharsets.UTF_8)), needsTls);
  }

  private byte[] hmac(byte purpose, byte[]... parts) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(key, ALGORITHM));
      mac.update(purpose);
      for (byte[] part : parts) {
        mac.update(part);
      }
      return mac.doFinal();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has " + ALGORITHM, e);
    }
  }
}
