package io.nodeplane.cri.runtime;

import java.time.Instant;
import java.util.List;

/** A pod's namespaces. It has addresses only while it is ready, and never on the host's network. */
public record Sandbox(String id, int attempt, boolean ready, Instant created, List<String> ips) {}
