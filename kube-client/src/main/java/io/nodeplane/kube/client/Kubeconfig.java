package io.nodeplane.kube.client;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import okhttp3.Headers;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** Reads the current context of a kubeconfig. Every complaint names its line. */
final class Kubeconfig {
    private static final String WRITTEN_NAME = "chosen";
    private static final String EXEC_EXTENSION = "client.authentication.k8s.io/exec";

    private record ClusterEntry(@Nullable ClusterFlags cluster) {}

    private record ClusterFlags(
            @JsonProperty("insecure-skip-tls-verify") @Nullable
            Boolean insecure,

            @JsonProperty("disable-compression") @Nullable Boolean uncompressed) {}

    private record Extension(@Nullable JsonNode extension) {}

    private record UserEntry(@Nullable User user) {}

    private record User(
            ExecCredentials.@Nullable Config exec,
            @JsonProperty("as-groups") @Nullable List<String> groups,
            @JsonProperty("as-user-extra") @Nullable Map<String, List<String>> extras) {}

    private final Path folder;
    private final Document root;
    private final Optional<URI> master;

    /** The master replaces the cluster's {@code server}. */
    Kubeconfig(Path file, Optional<URI> master) throws IOException {
        this.folder = file.toAbsolutePath().resolveSibling("");
        this.root = YamlFile.readOne(file);
        this.master = master;
        if (root.text("current-context").isEmpty() && master.isEmpty()) {
            throw root.problem(
                    "current-context", "is missing; this must be a kubeconfig that names the context to use");
        }
    }

    RestConfig.Server server() throws DocumentException {
        Document entry = cluster();
        ClusterFlags flags = requireNonNullElse(entry.bind(ClusterEntry.class).cluster(), new ClusterFlags(null, null));
        return new RestConfig.Server(
                master.isPresent() ? master.get() : url(entry, "cluster.server", ClientConfig::serverUrl),
                pem(entry, "cluster.certificate-authority"),
                Boolean.TRUE.equals(flags.insecure()),
                entry.text("cluster.tls-server-name"),
                entry.text("cluster.proxy-url").isEmpty()
                        ? Optional.empty()
                        : Optional.of(url(entry, "cluster.proxy-url", Proxies::parse)),
                !Boolean.TRUE.equals(flags.uncompressed()));
    }

    RestConfig withUser() throws IOException {
        RestConfig.Server server = server();
        Document entry = current("users", "context.user");
        User user = requireNonNullElse(entry.bind(UserEntry.class).user(), new User(null, null, null));
        return new RestConfig(server, credentials(entry, user, server), impersonation(entry, user));
    }

    /** The text of a kubeconfig with this one's server, and a user who has only the certificate and key in that file. */
    String withCertificate(Path pem) throws DocumentException {
        RestConfig.Server server = server();
        ObjectNode written = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", "v1")
                .put("kind", "Config")
                .put("current-context", WRITTEN_NAME);
        entryOf(written, "context").put("cluster", WRITTEN_NAME).put("user", WRITTEN_NAME);
        entryOf(written, "user").put("client-certificate", pem.toString()).put("client-key", pem.toString());
        ObjectNode cluster = entryOf(written, "cluster")
                .put("server", server.url().toString())
                .put("certificate-authority", file(cluster(), "cluster.certificate-authority"))
                .put("certificate-authority-data", cluster().text("cluster.certificate-authority-data"))
                .put("tls-server-name", server.tlsServerName())
                .put("proxy-url", cluster().text("cluster.proxy-url"))
                .put("insecure-skip-tls-verify", server.insecure())
                .put("disable-compression", !server.compression());
        cluster.removeIf(value ->
                value.isBoolean() ? !value.asBoolean() : value.asString().isEmpty());
        return YAMLMapper.shared().writeValueAsString(written);
    }

    private static ObjectNode entryOf(ObjectNode kubeconfig, String kind) {
        return kubeconfig
                .putArray(kind + "s")
                .addObject()
                .put("name", WRITTEN_NAME)
                .putObject(kind);
    }

    /** As in client-go, a plugin runs only for a user who has no other credential. */
    private Credentials credentials(Document entry, User user, RestConfig.Server server) throws IOException {
        boolean hasCertificate = hasPem(entry, "user.client-certificate");
        if (hasCertificate && !hasPem(entry, "user.client-key")) {
            throw entry.problem("user", "has a client certificate but no key; add client-key or client-key-data");
        }
        Supplier<Optional<String>> authorization = authorization(entry);
        if (user.exec() != null && !hasCertificate && authorization.get().isEmpty()) {
            return plugin(entry, user.exec(), server);
        }
        return new StaticCredentials(
                authorization, pem(entry, "user.client-certificate"), pem(entry, "user.client-key"));
    }

    private Supplier<Optional<String>> authorization(Document entry) throws IOException {
        if (!entry.text("user.tokenFile").isEmpty()) {
            TokenFile token = new TokenFile(Path.of(file(entry, "user.tokenFile")));
            return () -> Optional.of("Bearer " + token.current());
        }
        for (String field :
                List.of("user.token", "user.auth-provider.config.access-token", "user.auth-provider.config.id-token")) {
            String token = entry.text(field).strip();
            if (TokenFile.isToken(token)) {
                return () -> Optional.of("Bearer " + token);
            }
            entry.require(token.isEmpty(), field, "must be one word of ASCII");
        }
        Optional<String> basic = Optional.of(entry.text("user.username"))
                .filter(name -> !name.isEmpty())
                .map(name -> okhttp3.Credentials.basic(name, entry.text("user.password"), UTF_8));
        return () -> basic;
    }

    private Credentials plugin(Document entry, ExecCredentials.Config exec, RestConfig.Server server)
            throws DocumentException {
        String command = or(exec.command(), "");
        entry.require(!command.isBlank(), "user.exec.command", "is missing");
        if (!ExecCredentials.API_VERSIONS.contains(or(exec.apiVersion(), ""))) {
            throw entry.problem("user.exec.apiVersion", "must be " + String.join(" or ", ExecCredentials.API_VERSIONS));
        }
        if ("Always".equals(exec.interactiveMode())) {
            throw entry.problem("user.exec.interactiveMode", "is Always, but a daemon has no terminal to offer");
        }
        JsonNode clusterConfig = null;
        for (Document extension : cluster().items("cluster.extensions")) {
            if (extension.text("name").equals(EXEC_EXTENSION)) {
                clusterConfig = extension.bind(Extension.class).extension();
            }
        }
        return new ExecCredentials(
                exec, command.contains("/") ? file(entry, "user.exec.command") : command, server, clusterConfig);
    }

    private static Headers impersonation(Document entry, User user) throws DocumentException {
        Headers.Builder headers = new Headers.Builder();
        BiConsumer<String, String> add = (name, value) -> {
            if (!value.isEmpty()) {
                headers.add("Impersonate-" + name, value);
            }
        };
        try {
            add.accept("User", entry.text("user.as"));
            add.accept("Uid", entry.text("user.as-uid"));
            requireNonNullElse(user.groups(), List.<String>of()).forEach(group -> add.accept("Group", group));
            requireNonNullElse(user.extras(), Map.<String, List<String>>of())
                    .forEach((key, values) ->
                            values.forEach(value -> add.accept(ApiClient.path("Extra-%s", key), value)));
        } catch (IllegalArgumentException _) {
            throw entry.problem("user", "the names to impersonate must be printable ASCII");
        }
        return headers.build();
    }

    private Document cluster() throws DocumentException {
        return current("clusters", "context.cluster");
    }

    /** The entry that a field of the current context names. If there is none, the root stands in, as it has no such fields. */
    private Document current(String list, String field) throws DocumentException {
        return entry(list, entry("contexts", root, "current-context"), field);
    }

    private Document entry(String list, Document referrer, String field) throws DocumentException {
        String name = referrer.text(field);
        Optional<Document> entry = root.items(list).stream()
                .filter(item -> item.text("name").equals(name))
                .findFirst();
        if (entry.isEmpty() && !name.isEmpty()) {
            throw referrer.problem(
                    field, "there is no \"" + name + "\" under " + list + "; add it or correct the name");
        }
        return entry.orElse(root);
    }

    private static URI url(Document entry, String field, Function<String, URI> parser) throws DocumentException {
        try {
            return parser.apply(entry.text(field));
        } catch (IllegalArgumentException e) {
            throw entry.problem(field, String.valueOf(e.getMessage()));
        }
    }

    private static boolean hasPem(Document entry, String field) {
        return !entry.text(field).isEmpty() || !entry.text(field + "-data").isEmpty();
    }

    private PemSource pem(Document entry, String field) throws DocumentException {
        return PemSource.of(entry.text(field + "-data"), file(entry, field));
    }

    /** Empty if the field is not set. A path in a kubeconfig is relative to the kubeconfig. */
    private String file(Document entry, String field) throws DocumentException {
        if (entry.text(field).isEmpty()) {
            return "";
        }
        Path file = folder.resolve(entry.text(field).replaceFirst("^\\./", ""));
        entry.require(Files.isReadable(file), field, "cannot read " + file + "; check the path and the mounts");
        return file.toString();
    }
}
