package io.jccl.internal.settings;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds what a misspelled name was meant to be. */
public final class Nearest {
  private Nearest() {}

  public static String to(String typed, Collection<String> names) {
    String folded = StringUtils.left(typed, 100).toUpperCase(Locale.ROOT);
    LevenshteinDistance distance = LevenshteinDistance.getDefaultInstance();
    return Collections.min(
        names, Comparator.comparing(name -> distance.apply(folded, name.toUpperCase(Locale.ROOT))));
  }
}
