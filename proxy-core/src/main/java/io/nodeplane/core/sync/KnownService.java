package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.plan.Claim;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A Service with all that its plans depend on.
 *
 * @param slices of any family, sorted by name
 * @param lost the claims that it has lost, each with its winner
 */
public record KnownService(Service service, List<Slice> slices, Map<Claim, ObjectName> lost, Optional<Node> node) {}
