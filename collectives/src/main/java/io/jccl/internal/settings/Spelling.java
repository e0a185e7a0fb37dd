package io.jccl.internal.settings;

import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds what a misspelled name was meant to be. */
public final class Spelling {
  private Spelling() {}

  /**
   * Returns the name that is nearest to the typed one by edit distance. Case and punctuation are
   * ignored, and a name with the same letters in another order is nearest of all.
   */
  public static String nearest(String typed, Collection<String> names) {
    String letters = lettersOf(StringUtils.left(typed, 100));
    LevenshteinDistance distance = LevenshteinDistance.getDefaultInstance();
    return Collections.min(
        names,
        Comparator.comparing((String name) -> !isAnagram(letters, lettersOf(name)))
            .thenComparing(name -> distance.apply(letters, lettersOf(name))));
  }

  /** Returns the error for a name that is none of the known ones, which suggests the nearest. */
  static IllegalArgumentException unknown(String kind, String typed, Collection<String> names) {
    return new IllegalArgumentException(
        "unknown %s %s; the nearest is %s"
            .formatted(kind, Settings.quote(typed), nearest(typed, names)));
  }

  private static String lettersOf(String name) {
    return name.toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]", "");
  }

  private static boolean isAnagram(String one, String other) {
    return Arrays.equals(one.chars().sorted().toArray(), other.chars().sorted().toArray());
  }
}
