package io.nodeplane.core.plan;

import io.nodeplane.core.net.Cidr;
import java.util.List;

/** The operator's choice of how to recognise pod traffic, before a family and a Node make it concrete. */
public sealed interface LocalDetector {
    record ClusterCidr(List<Cidr> ranges) implements LocalDetector {}

    record NodeCidr() implements LocalDetector {}

    record Interface(String name, boolean isPrefix) implements LocalDetector {}
}
