package io.nodeplane.agent.credential;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.SecretFile;
import io.nodeplane.agent.task.Job;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** The node's credential: its kubeconfig, and the certificate that the agent keeps valid in place of the one named there. */
public final class NodeCredentials {
    private final ClientConfig login;
    private final Optional<ClientConfig> bootstrap;
    private final Optional<Path> toWrite;
    private final IdentityStore store;
    private final Optional<Identity> seed;

    private NodeCredentials(
            ClientConfig login,
            Optional<ClientConfig> bootstrap,
            Optional<Path> toWrite,
            IdentityStore store,
            Optional<Identity> seed) {
        this.login = login;
        this.bootstrap = bootstrap;
        this.toWrite = toWrite;
        this.store = store;
        this.seed = seed;
    }

    /**
     * Chooses the credential, and writes nothing. The bootstrap file may be missing: kubeadm removes it after the join.
     */
    public static NodeCredentials choose(
            ClientConfig given, Optional<Path> bootstrapFile, AgentSettings.Certificates certificates)
            throws IOException {
        IdentityStore store = IdentityStore.client(certificates.folder());
        Optional<Path> managed = Optional.of(store.current());
        if (bootstrapFile.isPresent() && given.kubeconfig().isEmpty()) {
            throw new IOException(
                    "--bootstrap-kubeconfig needs --kubeconfig, the file to write the node's credential to");
        }
        Optional<ClientConfig> bootstrap = bootstrapFile
                .filter(file ->
                        Files.exists(file) || !Files.exists(given.kubeconfig().orElseThrow()))
                .map(file -> ClientConfig.of(Optional.of(file), given.master()));
        Optional<String> own;
        try {
            own = given.ownCertificate();
        } catch (IOException e) {
            if (bootstrap.isEmpty()) {
                throw e;
            }
            ClientConfig login = new ClientConfig(bootstrapFile, given.master(), managed, true);
            return new NodeCredentials(login, bootstrap, given.kubeconfig(), store, Optional.empty());
        }
        if (own.isEmpty() || (!certificates.rotateClient() && bootstrap.isEmpty())) {
            return new NodeCredentials(given, Optional.empty(), Optional.empty(), store, Optional.empty());
        }
        Optional<Identity> newer = Optional.of(Identity.parse(own.get()))
                .filter(named ->
                        store.read().stream().allMatch(stored -> named.start().isAfter(stored.start())));
        ClientConfig login = new ClientConfig(given.kubeconfig(), given.master(), managed, false);
        return new NodeCredentials(login, bootstrap, Optional.empty(), store, newer);
    }

    /** For an agent in a pod, whose service account only asks for the Node's certificate. */
    public static NodeCredentials bootstrappedBy(ClientConfig pods, AgentSettings.Certificates certificates) {
        IdentityStore store = IdentityStore.client(certificates.folder());
        ClientConfig login = new ClientConfig(Optional.empty(), Optional.empty(), Optional.of(store.current()), true);
        return new NodeCredentials(login, Optional.of(pods), Optional.empty(), store, Optional.empty());
    }

    public ClientConfig login() {
        return login;
    }

    public Optional<ClientConfig> bootstrap() {
        return bootstrap;
    }

    /** Calls the listener once, as soon as the node has a credential. Until then every request would be refused. */
    public void keepValid(
            AgentSettings settings,
            ApiClient node,
            Optional<ApiClient> bootstrapApi,
            PrometheusRegistry registry,
            Runnable onLogin)
            throws IOException {
        if (login.certificate().isEmpty()) {
            onLogin.run();
            return;
        }
        if (seed.isPresent()) {
            store.write(seed.get());
        }
        AtomicBoolean first = new AtomicBoolean(true);
        Job.Work onCertificate = () -> {
            if (first.getAndSet(false)) {
                onLogin.run();
            }
            writeKubeconfig();
        };
        if (store.read().isPresent()) {
            first.set(false);
            writeKubeconfig();
            onLogin.run();
        }
        boolean rotate = settings.certificates().rotateClient();
        new ClientCertificate(store, settings.node().name(), node, bootstrapApi, rotate, onCertificate).start(registry);
    }

    private void writeKubeconfig() throws IOException {
        // Once the bootstrap file is gone, the kubeconfig has been written.
        if (toWrite.isPresent() && Files.exists(login.kubeconfig().orElseThrow())) {
            SecretFile.write(toWrite.get(), login.toKubeconfig());
        }
    }
}
