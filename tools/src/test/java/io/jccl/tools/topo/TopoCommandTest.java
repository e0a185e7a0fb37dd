package io.jccl.tools.topo;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.tools.Main;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Document;
import org.w3c.dom.NodeList;
import picocli.CommandLine;

class TopoCommandTest {
  private static final String SAMPLE = "../conf/topology.xml";

  @TempDir Path folder;

  private static String topo(int status, String... arguments) {
    StringWriter text = new StringWriter();
    PrintWriter writer = new PrintWriter(text, true);
    int actual =
        new CommandLine(new TopoCommand())
            .setExecutionExceptionHandler(Main.commandLine().getExecutionExceptionHandler())
            .setOut(writer)
            .setErr(writer)
            .execute(arguments);
    assertThat(actual).as(text.toString()).isEqualTo(status);
    return text.toString().replaceAll(" +", " ");
  }

  @Test
  void printsTheMatrixTheDevicesAndTheDecisions() {
    assertThat(topo(0, SAMPLE).lines())
        .contains(
            " GPU0 GPU1 GPU2 GPU3 NIC0 NIC1 NIC2 CPU0 CPU1",
            "GPU0 LOC NVL SYS SYS PIX SYS SYS PHB SYS",
            "NIC1 0000:b3:00.0 ens2 CPU1 12.5 16-31,48-63",
            "P2P level PXB, GPU Direct RDMA level PXB:",
            "GPU3 NIC1 PXB 12 GB/s receive, send GPU2");
    assertThat(topo(0, SAMPLE, "--bandwidth")).contains("GPU0 - 240 22 12 12.5 12.5 0.125 24 22");
  }

  @Test
  void printsOnePath() {
    assertThat(topo(0, SAMPLE, "--path", "GPU2", "NIC1")).isEqualTo("PIX\n");
    assertThat(topo(0, "--path", "gpu2", "ens2", SAMPLE, "--bandwidth")).isEqualTo("12.5\n");
    assertThat(topo(2, SAMPLE, "--path", "GPU9", "NIC1"))
        .contains("no device \"GPU9\"", "[GPU0, GPU1, GPU2, GPU3, NIC0");
  }

  @Test
  void showsThisMachineWithoutAFile() {
    assertThat(topo(0)).containsPattern("\nCPU[0-9]+ - - CPU[0-9]+ - [0-9]");
  }

  @Test
  void aBadOrMissingFileIsOneLineAndStatusTwo() throws Exception {
    Path bad = Files.writeString(folder.resolve("bad.xml"), "<system version='1'>\n<cpu");
    assertThat(topo(2, bad.toString()).lines()).singleElement().asString().contains(bad + ":2:");
    assertThat(topo(2, "none.xml").lines()).singleElement().asString().contains("none.xml");
  }

  @Test
  void namesStayTextInThePicture() throws Exception {
    String xml =
        Files.readString(Path.of(SAMPLE))
            .replace("Sample server", "&lt;/text&gt;&lt;script/&gt;")
            .replace("ens1", "&lt;a&gt; &amp; %s");
    String file = Files.writeString(folder.resolve("odd.xml"), xml).toString();
    Path svg = folder.resolve("out.svg");
    assertThat(topo(0, file, "--svg", svg.toString())).isEmpty();

    Document picture =
        DocumentBuilderFactory.newDefaultInstance().newDocumentBuilder().parse(svg.toFile());
    NodeList texts = picture.getElementsByTagName("text");
    List<String> words =
        IntStream.range(0, texts.getLength())
            .mapToObj(i -> texts.item(i).getTextContent())
            .toList();
    assertThat(words).contains("</text><script/>", "<a> & %s", "GPU3", "240", "cores 0-15,32-47");
    assertThat(picture.getElementsByTagName("script").getLength()).isZero();

    assertThat(topo(2, file, "--svg", file)).contains("would overwrite");
    assertThat(Path.of(file)).hasContent(xml);
  }
}
