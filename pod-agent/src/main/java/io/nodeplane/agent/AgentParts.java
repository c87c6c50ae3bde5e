package io.nodeplane.agent;

import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.host.NodeAddresses;
import io.nodeplane.agent.projection.ServiceLink;
import io.nodeplane.kube.client.ApiClient;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.InstantSource;
import java.util.Collection;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What the Nodes of one process share.
 *
 * @param capacity of each Node, unless its provider says otherwise
 * @param services those that have a cluster IP, for pods' variables
 */
public record AgentParts(
        AgentSettings settings,
        Optional<ApiClient> api,
        Capacity capacity,
        NodeSystemInfo system,
        NodeAddresses addresses,
        Supplier<Collection<ServiceLink>> services,
        ConfigDataWatches configData,
        AgentEvents events,
        Counter refusals,
        PrometheusRegistry registry,
        InstantSource clock) {}
