package io.nodeplane.daemon;

import io.nodeplane.agent.credential.SecondNodeApprover;
import io.nodeplane.agent.json.Json;
import io.nodeplane.daemon.config.ConfigException;
import io.nodeplane.daemon.log.Logging;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The one-per-cluster process that approves the second Nodes' certificates. It runs in a pod, as its service account. */
final class ApproverDaemon {
    static final String COMMAND = "approve-second-nodes";

    private ApproverDaemon() {}

    static void run(List<String> arguments) throws IOException, InterruptedException {
        if (arguments.size() != 1 || !arguments.getFirst().matches("[a-z\\d-]+/[a-z\\d.-]+")) {
            throw new ConfigException(
                    COMMAND + " takes one argument, the DaemonSet's service account, such as kube-system/nodeplane");
        }
        Logging.configure(false, 0);
        ApiClient api = new ApiClients(new PrometheusRegistry())
                .create(ClientConfig.of(Optional.empty(), Optional.empty()), Json.MAPPER);
        new SecondNodeApprover(
                        api, "system:serviceaccount:" + arguments.getFirst().replace('/', ':'))
                .start();
        Thread.currentThread().join();
    }
}
