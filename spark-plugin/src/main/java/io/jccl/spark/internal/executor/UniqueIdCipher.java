package io.jccl.spark.internal.executor;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.JcclException;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Protects a unique id, which holds the communicator's secret, on Spark's RPC. With {@code
 * spark.authenticate} alone that RPC is readable on the network, but Spark's own secret never
 * crosses it. So the id is encrypted with a key derived from Spark's secret, and only those who
 * could join the Spark application can learn JCCL's.
 */
public final class UniqueIdCipher {
  private static final String KEY_DERIVATION = "HmacSHA256";
  private static final byte[] KEY_PURPOSE = "JCCL unique id".getBytes(UTF_8);
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BITS = 128;
  private static final SecureRandom RANDOM = new SecureRandom();

  private final @Nullable String sparkSecret;

  /** The secret is null if Spark authenticates nobody. Ids then travel as they are. */
  public UniqueIdCipher(@Nullable String sparkSecret) {
    this.sparkSecret = sparkSecret;
  }

  /** Returns a random nonce, followed by the encrypted id. */
  public byte[] encrypt(String uniqueId) {
    byte[] plain = uniqueId.getBytes(UTF_8);
    if (sparkSecret == null) {
      return plain;
    }
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    return ArrayUtils.addAll(nonce, apply(Cipher.ENCRYPT_MODE, sparkSecret, nonce, plain));
  }

  /** Throws if the message was altered, or was encrypted under another secret. */
  public String decrypt(byte[] message) {
    if (sparkSecret == null) {
      return new String(message, UTF_8);
    }
    byte[] nonce = Arrays.copyOf(message, NONCE_BYTES);
    byte[] encrypted = ArrayUtils.subarray(message, NONCE_BYTES, message.length);
    return new String(apply(Cipher.DECRYPT_MODE, sparkSecret, nonce, encrypted), UTF_8);
  }

  private static byte[] apply(int mode, String secret, byte[] nonce, byte[] input) {
    try {
      Mac derivation = Mac.getInstance(KEY_DERIVATION);
      derivation.init(new SecretKeySpec(KEY_PURPOSE, KEY_DERIVATION));
      var key = new SecretKeySpec(derivation.doFinal(secret.getBytes(UTF_8)), "AES");
      Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
      cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, nonce));
      return cipher.doFinal(input);
    } catch (GeneralSecurityException e) {
      throw new JcclException(
          "Cannot pass the unique id from rank 0 to the others under Spark's secret: " + e, e);
    }
  }
}
