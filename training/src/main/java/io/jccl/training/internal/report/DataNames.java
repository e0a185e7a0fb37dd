package io.jccl.training.internal.report;

import java.io.Serializable;
import java.util.List;

/** The names that the user has for the features, the label and the classes. */
public record DataNames(List<String> features, String label, List<String> classes)
    implements Serializable {}
