package io.jccl.transports.bootstrap;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.HexFormat;
import javax.security.auth.x500.X500Principal;

/**
 * Wraps a public key in a minimal X.509 certificate (RFC 5280), since TLS takes a key in no other
 * form. The JDK signs and parses one but has no API to lay it out, and Netty's ways write the
 * private key to a file or need Bouncy Castle.
 */
final class MinimalCertificate {
  private static final int INTEGER = 0x02;
  private static final int BIT_STRING = 0x03;
  private static final int UTC_TIME = 0x17;
  private static final int GENERALIZED_TIME = 0x18;
  private static final int SEQUENCE = 0x30;
  private static final String ECDSA_WITH_SHA256 = "06082a8648ce3d040302";

  private MinimalCertificate() {}

  static X509Certificate certificate(KeyPair keys) throws GeneralSecurityException {
    byte[] algorithm = der(SEQUENCE, HexFormat.of().parseHex(ECDSA_WITH_SHA256));
    byte[] name = new X500Principal("CN=JCCL").getEncoded();
    byte[] always =
        der(
            SEQUENCE,
            der(UTC_TIME, "700101000000Z".getBytes(US_ASCII)),
            der(GENERALIZED_TIME, "99991231235959Z".getBytes(US_ASCII)));
    byte[] serial = der(INTEGER, new byte[] {1});
    byte[] body =
        der(SEQUENCE, serial, algorithm, name, always, name, keys.getPublic().getEncoded());
    Signature signer = Signature.getInstance("SHA256withECDSA");
    signer.initSign(keys.getPrivate());
    signer.update(body);
    byte[] whole = der(SEQUENCE, body, algorithm, der(BIT_STRING, new byte[1], signer.sign()));
    return (X509Certificate)
        CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(whole));
  }

  /**
   * Encodes a DER value of under 64 KiB: the tag, the length in the fewest bytes, and the parts.
   */
  private static byte[] der(int tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (length > 0xff) {
      out.write(0x82);
      out.write(length >> 8);
    } else if (length > 0x7f) {
      out.write(0x81);
    }
    out.write(length);
    Arrays.stream(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }
}
