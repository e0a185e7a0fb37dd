package io.jccl.internal.topology;

import org.apache.commons.text.StringEscapeUtils;

/** Writes a topology as NCCL's own parser takes it: no declaration, and double quotes. */
final class TopologyWriter {
  private TopologyWriter() {}

  static String write(XmlElement system) {
    StringBuilder xml = new StringBuilder();
    append(xml, system, "");
    return xml.toString();
  }

  private static void append(StringBuilder xml, XmlElement element, String indent) {
    xml.append(indent).append('<').append(element.tag);
    element.attributes.forEach(
        (name, value) ->
            xml.append(" %s=\"%s\"".formatted(name, StringEscapeUtils.escapeXml10(value))));
    if (element.children.isEmpty()) {
      xml.append("/>\n");
      return;
    }
    xml.append(">\n");
    element.children.forEach(child -> append(xml, child, indent + "  "));
    xml.append(indent).append("</").append(element.tag).append(">\n");
  }
}
