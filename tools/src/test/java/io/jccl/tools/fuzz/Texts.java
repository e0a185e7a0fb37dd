package io.jccl.tools.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Topology;
import io.jccl.spi.Launcher;
import io.jccl.tools.replay.ReplayCommand;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import picocli.CommandLine;

/** The parsers of what users write: samples for each, and what must hold for any input. */
final class Texts {
  private static final List<String> ASSIGNMENTS =
      List.of(
          "HCCL_ALGO=level0:NA;level1:NHR;level2:ring",
          "HCCL_ALGO=allreduce=level0:NA;level1:ring/allgather=level0:NA;level1:H-D_R",
          "MCCL_ALGO=^Tree",
          "MCCL_PROTO=LL,Simple",
          "MCCL_SOCKET_IFNAME=^=eth0,10.1.0.0/16,fd00::/8",
          "MCCL_IB_HCA==mlx5_0:1,mlx5_1",
          "MCCL_DEBUG_SUBSYS=^INIT,COLL",
          "MCCL_BUFFSIZE=4 MiB",
          "MCCL_MIN_NCHANNELS=0x40",
          "MCCL_P2P_LEVEL=PXB",
          "HCCL_EXEC_TIMEOUT=1.5",
          "JCCL_PORT_RANGE=30000-30019",
          "HCCL_HOST_SOCKET_PORT_RANGE=60000,60050-60100",
          "HCCL_IF_IP=fd00::1%eth0",
          "MCCL_IB_RETRY_CNT=017",
          "MCCL_ALGO=NVLS,CollnetChain;allreduce:^tree",
          "JCCL_SUPERPOD_MAP=node1=a,*=b",
          "JCCL_HOST_ID=%h-${X}");

  private static final CommandLine REPLAY =
      new CommandLine(new ReplayCommand())
          .setOut(new PrintWriter(Writer.nullWriter()))
          .setErr(new PrintWriter(Writer.nullWriter()));

  private static Path scratch;

  private Texts() {}

  private static Path fileOf(byte[] bytes) throws IOException {
    if (scratch == null) {
      scratch = Files.createTempFile("jccl-fuzz", "");
      scratch.toFile().deleteOnExit();
    }
    return Files.write(scratch, bytes);
  }

  private static List<byte[]> bytesOf(Stream<String> texts) {
    return texts.map(text -> text.getBytes(UTF_8)).toList();
  }

  /** A refusal is a short line, which a terminal shows as text. */
  private static boolean refused(BadSettingException refusal) {
    assertThat(refusal.getMessage()).hasSizeLessThan(4096).doesNotContainPattern("\\p{Cntrl}");
    return false;
  }

  static List<byte[]> settings() {
    return bytesOf(
        Stream.concat(
            ASSIGNMENTS.stream(),
            SettingsTable.all().stream().map(row -> row.name() + "=" + row.defaultText())));
  }

  static boolean readSetting(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    var option =
        Map.of(StringUtils.substringBefore(text, '='), StringUtils.substringAfter(text, '='));
    try {
      Settings settings = Settings.of(option, Launcher.NONE);
      assertThat(String.join("", settings.warnings())).doesNotContainPattern("\\p{Cntrl}");
      return true;
    } catch (BadSettingException e) {
      return refused(e);
    }
  }

  static List<byte[]> confFiles() {
    return bytesOf(
        Stream.of(
            String.join("\n", ASSIGNMENTS),
            "\uFEFF# A site's\r\nexport NCCL_DEBUG = \"info\" # why\r\nspark.mccl.net='Socket'\r\n",
            "export MCCL_IB_TC=${MCCL_IB_TC:-41} A_B='c d' \\\n MCCL_IB_SL=1; export MCCL_IB_SL",
            "MCCL_TOPO_FILE=$PWD/topology.xml\nOTHER=1"));
  }

  static boolean readConfFile(byte[] bytes) throws IOException {
    try {
      Settings.resolve(Map.of("MCCL_CONF_FILE", fileOf(bytes).toString()), Launcher.NONE);
      return true;
    } catch (BadSettingException e) {
      return refused(e);
    }
  }

  static List<byte[]> topologies() throws IOException {
    return List.of(Files.readAllBytes(Path.of("../conf/topology.xml")));
  }

  /** What is read can be written, and read again. */
  static boolean readTopology(byte[] bytes) throws IOException {
    Topology topology;
    try {
      topology = Topology.read(fileOf(bytes));
    } catch (BadSettingException e) {
      return refused(e);
    }
    String xml = topology.toXml();
    assertThat(Topology.read(fileOf(xml.getBytes(UTF_8))).toXml()).isEqualTo(xml);
    return true;
  }

  static List<byte[]> traces() {
    String data = " type=int32 input=heap output=heap";
    return bytesOf(
        Stream.of(
                "AllReduce op=sum count=8 type=float32 input=heap output=inplace;barrier;close",
                "Reduce op=max root=0 count=8" + data,
                "async calls=1;AllGather count=4" + data + ";await;split color=0 key=0;abort why",
                "group calls=2;send peer=PEER count=4" + data + ";receive peer=PEER count=4" + data,
                "AlltoAllVC counts=1,2,3,4" + data,
                "AlltoAllV input.counts=1,1 input.offsets=0,1 output.counts=1,1 output.offsets=0,1"
                    + data)
            .map(calls -> traceOf(0, calls) + traceOf(1, calls)));
  }

  private static String traceOf(int rank, String calls) {
    String all = "join size=2 server=0 superpod=0 MCCL_PROTO=Simple;" + calls;
    StringBuilder trace = new StringBuilder();
    int number = 0;
    for (String call : all.replace("PEER", Integer.toString(1 - rank)).split(";", -1)) {
      trace.append("node:7:1 [%d] JCCL TRACE c0ffee #%d %s\n".formatted(rank, number++, call));
    }
    return trace.toString();
  }

  /** The command turns every bad trace into a status. It compares the ranks, and runs none. */
  static boolean readTrace(byte[] bytes) throws IOException {
    REPLAY.parseArgs("--check", fileOf(bytes).toString());
    return REPLAY.<ReplayCommand>getCommand().call() == 0;
  }
}
