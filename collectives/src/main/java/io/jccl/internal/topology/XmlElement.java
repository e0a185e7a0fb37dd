package io.jccl.internal.topology;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;

/** An element of a topology file. Its values have passed the checks of its {@link XmlTag}. */
final class XmlElement {
  final XmlTag tag;
  final Map<String, String> attributes = new LinkedHashMap<>();
  final List<XmlElement> children = new ArrayList<>();

  XmlElement(XmlTag tag) {
    this.tag = tag;
  }

  /** Adds a child, and returns it. */
  XmlElement add(XmlTag childTag) {
    XmlElement child = new XmlElement(childTag);
    children.add(child);
    return child;
  }

  /** Returns an attribute's value, or an empty string if it is missing. */
  String text(String name) {
    return attributes.getOrDefault(name, "");
  }

  int number(String name, int missing) {
    return text(name).isEmpty() ? missing : Integer.parseInt(text(name));
  }

  /** Sets each of the given attributes that this element lacks, unless the value is empty. */
  XmlElement fill(Map<String, String> found) {
    found.forEach(
        (name, value) -> {
          if (!value.isEmpty()) {
            attributes.putIfAbsent(name, value);
          }
        });
    return this;
  }

  List<XmlElement> childrenOf(XmlTag childTag) {
    return children.stream().filter(child -> child.tag == childTag).toList();
  }

  Optional<XmlElement> child(XmlTag childTag) {
    return childrenOf(childTag).stream().findFirst();
  }

  /** The first element, at any depth, whose attribute has this value. */
  Optional<XmlElement> find(XmlTag wanted, String name, String value) {
    return all().filter(one -> one.tag == wanted && one.text(name).equals(value)).findFirst();
  }

  /** Writes this element as NCCL's own parser needs it: with no declaration, and double quotes. */
  String toXml(String indent) {
    StringBuilder xml = new StringBuilder(indent + "<" + tag);
    attributes.forEach(
        (name, value) ->
            xml.append(" %s=\"%s\"".formatted(name, StringEscapeUtils.escapeXml10(value))));
    if (children.isEmpty()) {
      return xml + "/>\n";
    }
    xml.append(">\n");
    children.forEach(child -> xml.append(child.toXml(indent + "  ")));
    return xml + indent + "</" + tag + ">\n";
  }

  private Stream<XmlElement> all() {
    return Stream.concat(Stream.of(this), children.stream().flatMap(XmlElement::all));
  }
}
