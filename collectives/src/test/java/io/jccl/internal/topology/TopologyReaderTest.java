package io.jccl.internal.topology;

import static io.jccl.internal.topology.Topologies.SAMPLE;
import static io.jccl.internal.topology.Topologies.allPaths;
import static io.jccl.internal.topology.Topologies.parse;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.internal.settings.BadSettingException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.ThrowableAssertAlternative;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopologyReaderTest {
  @TempDir Path folder;

  private ThrowableAssertAlternative<BadSettingException> refusal(String text) throws IOException {
    Path file = Files.writeString(folder.resolve("bad.xml"), text, ISO_8859_1);
    return assertThatExceptionOfType(BadSettingException.class)
        .isThrownBy(() -> Topology.read(file))
        .withMessageStartingWith("Bad topology file " + file);
  }

  @Test
  void readsAFileHoweverItWasSaved() throws IOException {
    String sample = Files.readString(SAMPLE);
    List<String> expected = allPaths(Topology.read(SAMPLE));
    for (byte[] variant :
        List.of(
            ("\uFEFF" + sample.replace("\n", "\r\n")).getBytes(UTF_8),
            sample.getBytes(UTF_16),
            sample.replace('"', '\'').replace("version='1'", "version='2'").getBytes(UTF_8),
            sample.replace("target=\"0000:", "target=\" 00000000:").getBytes(UTF_8),
            sample.replace("0000:b", "0000:B").replace("0x", "0X").getBytes(UTF_8),
            sample.replace("<nic>", "<nic new='1'><new><cpu/></new>").getBytes(UTF_8))) {
      assertThat(allPaths(Topology.read(Files.write(folder.resolve("v.xml"), variant))))
          .isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          <cpu numaid='1'>                                   | :4: | "cpu" must be terminated
          <cpu numaid=1/>                                    | :3: | quote
          <cpu/>                                             | :3: | <cpu> has no numaid
          <cpu numaid='one'/>                                | :3: | is "one". Expected a whole number
          <cpu numaid='00'/>                                 | :3: | numaid "0" is already on line 2
          <cpu numaid='1' affinity='0-7'/>                   | :3: | hexadecimal mask
          <pci busid='01:00.0'/>                             | :3: | belongs inside <cpu> or <pci>
          <cpu numaid='1'><pci busid='1'/></cpu>             | :3: | a bus id such as
          <cpu numaid='1'><nic><net speed='1G'/></nic></cpu> | :3: | speed of <net> is "1G"
          <cpu numaid='1' vendor='a&#10;b'/>                 | :3: | without control characters
          <cpu numaid='1' vendor='é'/>                       | :   | UTF-8
          """)
  void badXmlGivesTheFileAndLine(String third, String line, String cause) throws IOException {
    refusal("<system version='1'>\n<cpu numaid='0'/>\n" + third + "\n</system>")
        .withMessageContainingAll("bad.xml" + line, cause);
  }

  @Test
  void refusesWhatIsNoTopology() throws IOException {
    refusal("").withMessageContaining("bad.xml:1: it is empty");
    refusal("<graphs version='1'/>").withMessageContaining("must be <system>");
    refusal("<system version='1'><cpu numaid='0'><pci busid='01:00.0' class='0x30200'/>")
        .withMessageContaining("Expected a PCI class");
    refusal("<system/>").withMessageContaining("has no version");
    refusal("<system version='3'/>").withMessageContaining("Expected 1, or RCCL's 2");
    refusal("<?xml version='1.0' encoding='nope'?><system/>").withMessageContaining("nope");
  }

  @Test
  void neverOpensAnEntity() throws IOException {
    Path other = Files.writeString(folder.resolve("other.xml"), "<cpu numaid='0'/>");
    refusal(
            "\n<!DOCTYPE system [<!ENTITY e SYSTEM '%s'>]><system version='1'>&e;</system>"
                .formatted(other.toUri()))
        .withMessageContaining("bad.xml:2: a DOCTYPE is not allowed");
  }

  @Test
  void refusesAFilePastItsLimits() throws IOException {
    String start = "<system version='1'>";
    refusal(start + " ".repeat(1 << 20) + "</system>").withMessageContaining("1048576 bytes");
    refusal(start + "<a>".repeat(32)).withMessageContaining("deeper than the limit of 32");
    refusal(start + "<a/>".repeat(4096)).withMessageContaining("limit of 4096 elements");
    String deepest = "<a>".repeat(31) + "</a>".repeat(31);
    String longMask = "<cpu numaid='0' affinity='" + "0,".repeat(20_000) + "1'/>";
    assertThat(parse(folder, deepest + longMask).endpoints()).hasSize(1);
  }
}
