package io.nodeplane.daemon.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.api.model.Cluster;
import io.fabric8.kubernetes.api.model.Context;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.api.model.NamedCluster;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** Reads a kubeconfig. fabric8 alone would pass over a broken reference in silence, and ignores {@code tokenFile}. */
final class Kubeconfig {
    private static final String CHOSEN = "chosen";
    private static final Duration PLUGIN_TOKEN_LIFETIME = Duration.ofMinutes(1);

    // An extension may be of any kind, so being ready for one would load every model class that fabric8 has.
    private record ClusterEntry(@Nullable PlainCluster cluster) {}

    private record UserEntry(@Nullable PlainUser user) {}

    @JsonIgnoreProperties(value = "extensions", ignoreUnknown = true)
    static final class PlainCluster extends Cluster {}

    @JsonIgnoreProperties(value = "extensions", ignoreUnknown = true)
    static final class PlainUser extends AuthInfo {}

    private final Path folder;
    private final Document root;

    private Kubeconfig(Path file) throws IOException {
        this.folder = file.toAbsolutePath().resolveSibling("");
        this.root = YamlFile.readOne(file);
    }

    static Config read(Path file, Optional<URI> master, boolean withoutUser) throws IOException {
        Kubeconfig kubeconfig = new Kubeconfig(file);
        Cluster cluster = kubeconfig.currentCluster(master);
        return withoutUser ? merge(cluster, new AuthInfo()) : kubeconfig.withCurrentUser(cluster);
    }

    /** The text of a kubeconfig with the file's server, and a user who has only this certificate and key. */
    static String withCertificate(Path file, Optional<URI> master, Path pem) throws IOException {
        AuthInfo user = new AuthInfo();
        user.setClientCertificate(pem.toString());
        user.setClientKey(pem.toString());
        var written = reduced(new Kubeconfig(file).currentCluster(master), user);
        written.setApiVersion("v1");
        written.setKind("Config");
        written.setCurrentContext(CHOSEN);
        return YAMLMapper.shared().writeValueAsString(written);
    }

    private Optional<Document> current(String list, String field) throws DocumentException {
        Optional<Document> context = entry("contexts", root, "current-context");
        return context.isEmpty() ? Optional.empty() : entry(list, context.get(), field);
    }

    private Cluster currentCluster(Optional<URI> master) throws IOException {
        if (root.text("current-context").isEmpty() && master.isEmpty()) {
            throw root.problem(
                    "current-context", "is missing; this must be a kubeconfig that names the context to use");
        }
        Optional<Document> clusterEntry = current("clusters", "context.cluster");

        Cluster cluster = clusterEntry.isEmpty() ? new Cluster() : cluster(clusterEntry.get());
        try {
            cluster.setServer(master.orElseGet(() -> ApiAccess.serverUrl(requireNonNullElse(cluster.getServer(), "")))
                    .toString());
        } catch (IllegalArgumentException e) {
            throw clusterEntry.orElse(root).problem("cluster.server", String.valueOf(e.getMessage()));
        }
        return cluster;
    }

    private Config withCurrentUser(Cluster cluster) throws IOException {
        Optional<Document> userEntry = current("users", "context.user");
        AuthInfo user = userEntry.isEmpty() ? new AuthInfo() : user(userEntry.get());

        Config config = merge(cluster, user);
        if (user.getTokenFile() != null) {
            config.setOauthTokenProvider(new TokenFile(Path.of(user.getTokenFile())));
        } else if (user.getExec() != null && config.getAutoOAuthToken() != null) {
            var tokens = Caffeine.newBuilder()
                    .expireAfterWrite(PLUGIN_TOKEN_LIFETIME)
                    .<String, String>build();
            config.setOauthTokenProvider(() -> tokens.get(
                    CHOSEN, _ -> requireNonNullElse(merge(cluster, user).getAutoOAuthToken(), "")));
        } else if (user.getExec() != null && config.getClientCertData() == null) {
            throw userEntry
                    .orElse(root)
                    .problem("user.exec", "the command gave no credential; run it by hand to see why");
        }
        return config;
    }

    /** The list entry that a field names, if the field is set. */
    private Optional<Document> entry(String list, Document referrer, String field) throws DocumentException {
        String name = referrer.text(field);
        Optional<Document> entry = root.items(list).stream()
                .filter(item -> item.text("name").equals(name))
                .findFirst();
        if (entry.isEmpty() && !name.isEmpty()) {
            throw referrer.problem(
                    field, "there is no \"" + name + "\" under " + list + "; add it or correct the name");
        }
        return entry;
    }

    private Cluster cluster(Document entry) throws DocumentException {
        Cluster cluster = requireNonNullElse(entry.bind(ClusterEntry.class).cluster(), new Cluster());
        cluster.setCertificateAuthority(file(entry, "cluster.certificate-authority"));
        return cluster;
    }

    private AuthInfo user(Document entry) throws DocumentException {
        AuthInfo user = requireNonNullElse(entry.bind(UserEntry.class).user(), new AuthInfo());
        user.setClientCertificate(file(entry, "user.client-certificate"));
        user.setClientKey(file(entry, "user.client-key"));
        user.setTokenFile(file(entry, "user.tokenFile"));
        String token = entry.text("user.token").strip();
        if (!token.isEmpty() && !TokenFile.isToken(token)) {
            throw entry.problem("user.token", "must be one word of ASCII");
        }
        user.setToken(token.isEmpty() ? null : token);
        boolean hasCertificate = user.getClientCertificate() != null
                || !entry.text("user.client-certificate-data").isEmpty();
        if (hasCertificate
                && user.getClientKey() == null
                && entry.text("user.client-key-data").isEmpty()) {
            throw entry.problem("user", "has a client certificate but no key; add client-key or client-key-data");
        }
        if (user.getExec() != null && entry.text("user.exec.command").contains("/")) {
            user.getExec().setCommand(file(entry, "user.exec.command"));
        }
        return user;
    }

    /** A path in a kubeconfig is relative to the kubeconfig. */
    private @Nullable String file(Document entry, String field) throws DocumentException {
        if (entry.text(field).isEmpty()) {
            return null;
        }
        Path file = folder.resolve(entry.text(field));
        if (!Files.isReadable(file)) {
            throw entry.problem(field, "cannot read " + file + "; check the path and the mounts");
        }
        return file.toString();
    }

    /** Runs the credential plugin, if there is one. */
    private static Config merge(Cluster cluster, AuthInfo user) {
        Config config = Config.empty();
        KubeConfigUtils.merge(config, CHOSEN, reduced(cluster, user));
        return config;
    }

    private static io.fabric8.kubernetes.api.model.Config reduced(Cluster cluster, AuthInfo user) {
        var reduced = new io.fabric8.kubernetes.api.model.Config();
        reduced.setClusters(List.of(new NamedCluster(cluster, CHOSEN)));
        reduced.setUsers(List.of(new NamedAuthInfo(CHOSEN, user)));
        reduced.setContexts(List.of(new NamedContext(new Context(CHOSEN, List.of(), "default", CHOSEN), CHOSEN)));
        return reduced;
    }
}
