package io.jccl.transports.bootstrap;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * What the ranks of one communicator know and strangers do not, and whether they prove it inside
 * TLS. The two travel together, so no stranger can talk a rank out of TLS. It has no {@code
 * toString}, so that it cannot slip into a log.
 */
final class Secret {
  static final int BYTES = 32;

  private static final String ALGORITHM = "HmacSHA256";
  private static final SecureRandom RANDOM = new SecureRandom();

  private static final byte LISTENER = 0;
  private static final byte DIALER = 1;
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

  /** The role is part of the proof, so that one cannot be sent back to whoever made it. */
  byte[] proof(boolean ofDialer, byte[] verifierNonce, byte[] proverNonce, byte[] certificate) {
    return hmac(ofDialer ? DIALER : LISTENER, verifierNonce, proverNonce, certificate);
  }

  String fingerprint() {
    return HexFormat.of().formatHex(hmac(FINGERPRINT), 0, 6);
  }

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
