package io.jccl.spark.internal.ui;

import io.jccl.internal.html.Html;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.ui.SparkUITab;
import org.apache.spark.ui.UIUtils;
import org.apache.spark.ui.WebUIPage;
import org.jspecify.annotations.Nullable;
import scala.Function0;
import scala.collection.immutable.Seq;
import scala.xml.Node;
import scala.xml.Unparsed;

/** The tab in Spark's UI. Its one page lists the jobs, or shows the one that {@code id} names. */
public final class JcclTab extends SparkUITab {
  private final JobStore jobs;

  private JcclTab(SparkUI ui) {
    super(ui, "jccl");
    jobs = new JobStore(ui.store().store());
  }

  public static void attachTo(SparkUI ui) {
    var tab = new JcclTab(ui);
    tab.attachPage(tab.new Page());
    ui.attachTab(tab);
  }

  @Override
  public String name() {
    return "JCCL";
  }

  /**
   * Spark 3.5 calls the first {@code render}, and Spark 4 the second. Their return type is the Seq
   * of Scala 2.13, and the compiler adds a bridge for that of 2.12.
   */
  private final class Page extends WebUIPage {
    Page() {
      super("");
    }

    @Override
    public Seq<Node> render(javax.servlet.http.HttpServletRequest request) {
      return framed(request, request.getParameter("id"));
    }

    @SuppressWarnings({"unused", "EffectivelyPrivate"})
    public Seq<Node> render(jakarta.servlet.http.HttpServletRequest request) {
      return framed(request, request.getParameter("id"));
    }
  }

  /** Spark's frame for a page has more parameters in each version, which all have defaults. */
  @SuppressWarnings("unchecked") // The frame is a Seq of nodes.
  private Seq<Node> framed(Object request, @Nullable String id) {
    try {
      String base =
          (String)
              MethodUtils.invokeStaticMethod(
                  UIUtils.class, "prependBaseUri", request, basePath(), "");
      var pages = new JobPages(base);
      Html html = id == null ? pages.list(jobs.all()) : pages.job(jobs.all(), id);
      Function0<Node> content = () -> new Unparsed(html.toString());
      Method frame =
          Stream.of(UIUtils.class.getMethods())
              .filter(method -> method.getName().equals("headerSparkPage"))
              .findAny()
              .orElseThrow();
      List<Object> arguments = new ArrayList<>(List.of(request, "JCCL", content, this));
      while (arguments.size() < frame.getParameterCount()) {
        arguments.add(
            MethodUtils.invokeStaticMethod(
                UIUtils.class, "headerSparkPage$default$" + (arguments.size() + 1)));
      }
      return (Seq<Node>) frame.invoke(null, arguments.toArray());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("JCCL's tab does not fit this version of Spark", e);
    }
  }
}
