package io.jccl.internal.topology;

import static io.jccl.internal.settings.Settings.quote;
import static java.util.stream.Collectors.joining;

import io.jccl.internal.settings.BadSettingException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import javax.xml.XMLConstants;
import javax.xml.parsers.ParserConfigurationException;
import javax.xml.parsers.SAXParser;
import javax.xml.parsers.SAXParserFactory;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import org.xml.sax.Attributes;
import org.xml.sax.Locator;
import org.xml.sax.SAXException;
import org.xml.sax.SAXParseException;
import org.xml.sax.ext.DefaultHandler2;
import org.xml.sax.helpers.LocatorImpl;

/**
 * Reads a topology file in NCCL's XML format. It skips unknown elements and attributes, and checks
 * the known ones.
 */
final class TopologyReader extends DefaultHandler2 {
  private static final int MAX_BYTES = 1 << 20;
  private static final int MAX_DEPTH = 32;
  private static final int MAX_ELEMENTS = 4096;

  private final Path file;
  private final XmlElement system = new XmlElement(XmlTag.SYSTEM);
  private final Deque<XmlElement> open = new ArrayDeque<>();
  private final Map<String, Integer> lineOfName = new HashMap<>();
  private Locator locator = new LocatorImpl();
  private int openUnknown;
  private int elements;

  private TopologyReader(Path file) {
    this.file = file;
  }

  /**
   * @throws IOException only if the file's bytes cannot be had
   * @throws BadSettingException if they are no topology
   */
  static XmlElement read(Path file) throws IOException {
    byte[] bytes;
    try (InputStream input = Files.newInputStream(file)) {
      bytes = input.readNBytes(MAX_BYTES + 1);
    }
    if (bytes.length > MAX_BYTES) {
      throw new BadSettingException(
          "Bad topology file %s: it is over the limit of %d bytes".formatted(file, MAX_BYTES));
    }
    TopologyReader reader = new TopologyReader(file);
    if (bytes.length == 0) {
      throw reader.bad("it is empty");
    }
    try {
      reader.parser().parse(new ByteArrayInputStream(bytes), reader);
    } catch (SAXParseException e) {
      throw reader.badAt(e.getLineNumber(), String.valueOf(e.getMessage()));
    } catch (SAXException | IOException e) {
      throw reader.bad("it cannot be decoded: " + e);
    }
    return reader.system;
  }

  private SAXParser parser() {
    try {
      // This takes the JDK's own parser, since Spark's class path may offer another one that lacks
      // the features set below.
      SAXParserFactory factory = SAXParserFactory.newDefaultInstance();
      factory.setNamespaceAware(true);
      factory.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true);
      factory.setFeature("http://xml.org/sax/features/external-general-entities", false);
      factory.setFeature("http://xml.org/sax/features/external-parameter-entities", false);
      factory.setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false);
      SAXParser parser = factory.newSAXParser();
      parser.setProperty("http://xml.org/sax/properties/lexical-handler", this);
      return parser;
    } catch (ParserConfigurationException | SAXException e) {
      throw new IllegalStateException("The JDK's XML parser cannot be set up", e);
    }
  }

  @Override
  public void setDocumentLocator(Locator locator) {
    this.locator = locator;
  }

  /** The parser calls this before it reads any declaration, so no entity is ever expanded. */
  @Override
  public void startDTD(String name, @Nullable String publicId, @Nullable String systemId) {
    throw bad("a DOCTYPE is not allowed; remove it");
  }

  @Override
  public void startElement(String uri, String name, String qualifiedName, Attributes attributes) {
    if (open.size() + openUnknown == MAX_DEPTH) {
      throw bad("elements are nested deeper than the limit of " + MAX_DEPTH);
    }
    if (++elements > MAX_ELEMENTS) {
      throw bad("it has more than the limit of " + MAX_ELEMENTS + " elements");
    }
    Optional<XmlTag> tag = XmlTag.named(name);
    if (open.isEmpty() && !tag.equals(Optional.of(XmlTag.SYSTEM))) {
      throw bad("the root is " + quote(qualifiedName) + ", but must be <system>");
    }
    if (openUnknown > 0 || tag.isEmpty() || isRepeat(tag.get(), attributes)) {
      openUnknown++;
      return;
    }
    XmlElement element = open.isEmpty() ? system : addTo(open.element(), tag.get());
    for (int i = 0; i < attributes.getLength(); i++) {
      set(element, attributes.getLocalName(i), attributes.getValue(i).strip());
    }
    Optional<String> key = element.tag.key();
    if (key.isPresent() && element.text(key.get()).isEmpty()) {
      throw bad("<%s> has no %s".formatted(name, key.get()));
    }
    checkUnique(element);
    open.push(element);
  }

  @Override
  public void endElement(String uri, String name, String qualifiedName) {
    if (openUnknown > 0) {
      openUnknown--;
    } else {
      open.pop();
    }
  }

  /**
   * NCCL lists a GPU once for each rank or partition that uses it, each time with all its links.
   * Where NVLink spans several hosts, it dumps them all. Only the first GPU and host are read.
   */
  private boolean isRepeat(XmlTag tag, Attributes attributes) {
    if (tag == XmlTag.GPU) {
      return open.element().child(XmlTag.GPU).isPresent();
    }
    String host = StringUtils.stripToEmpty(attributes.getValue("host_hash"));
    String firstHost = system.child(XmlTag.CPU).map(cpu -> cpu.text("host_hash")).orElse("");
    return tag == XmlTag.CPU && !host.isEmpty() && !firstHost.isEmpty() && !host.equals(firstHost);
  }

  private XmlElement addTo(XmlElement parent, XmlTag tag) {
    if (!tag.parents().contains(parent.tag)) {
      String places = tag.parents().stream().map("<%s>"::formatted).collect(joining(" or "));
      throw bad(
          "<%s> is inside <%s>, but belongs %s"
              .formatted(tag, parent.tag, places.isEmpty() ? "at the root" : "inside " + places));
    }
    return parent.add(tag);
  }

  /** NCCL writes an empty value for what it could not find out. */
  private void set(XmlElement element, String name, String value) {
    Optional<AttributeFormat> format = element.tag.formatOf(name);
    if (format.isEmpty() || value.isEmpty()) {
      return;
    }
    Optional<String> normal = format.get().normal(value);
    if (normal.isEmpty()) {
      throw bad(
          "%s of <%s> is %s. Expected %s."
              .formatted(name, element.tag, quote(value), format.get().expected));
    }
    element.attributes.put(name, normal.get());
  }

  /**
   * NUMA ids and bus ids must be unique, since merging finds elements by them. A PCI bridge is
   * exempt, since topology files make up bus ids for bridges, and merging never looks for a made-up
   * id. A net's name may repeat, since NCCL lists an interface once per address and an adapter once
   * per port.
   */
  private void checkUnique(XmlElement element) {
    String attribute =
        switch (element.tag) {
          case CPU -> "numaid";
          case PCI -> element.text("class").startsWith("0x0604") ? "" : "busid";
          default -> "";
        };
    if (!element.text(attribute).isEmpty()) {
      String name = attribute + " " + quote(element.text(attribute));
      Integer first = lineOfName.putIfAbsent(name, locator.getLineNumber());
      if (first != null) {
        throw bad("%s is already on line %d".formatted(name, first));
      }
    }
  }

  private BadSettingException bad(String reason) {
    return badAt(locator.getLineNumber(), reason);
  }

  private BadSettingException badAt(int line, String reason) {
    return new BadSettingException(
        "Bad topology file %s:%d: %s".formatted(file, Math.max(1, line), reason));
  }
}
