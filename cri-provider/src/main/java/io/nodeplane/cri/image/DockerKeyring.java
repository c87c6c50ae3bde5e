package io.nodeplane.cri.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.ImageName;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Finds the registry logins that apply to an image in Docker's config files. */
final class DockerKeyring {
    private record Entry(String scope, Cri.Login login) {}

    private final List<Entry> entries = new ArrayList<>();

    /** Takes both the current form, which has the registries under {@code auths}, and the older one. */
    void add(byte[] configFile) throws IOException {
        JsonNode config = Json.read(new String(configFile, UTF_8), JsonNode.class);
        add(config.has("auths") ? config.path("auths") : config);
    }

    void add(JsonNode byRegistry) throws IOException {
        for (Map.Entry<String, JsonNode> registry : byRegistry.properties()) {
            entries.add(new Entry(scope(registry.getKey()), login(registry.getValue())));
        }
    }

    /** The logins that match the image, the most specific first. */
    List<Cri.Login> matching(ImageName image) {
        return entries.stream()
                .filter(entry -> covers(entry.scope(), image))
                .sorted(comparing(Entry::scope).reversed())
                .map(Entry::login)
                .toList();
    }

    private static String scope(String key) {
        return key.replaceFirst("^https?://", "")
                .replaceFirst("^([^/]+)/v[12](/|$)", "$1$2")
                .replaceFirst("^index\\.(docker\\.io(/|$))", "$1");
    }

    /** A star stands for any part of one label of the host. The port must be equal, and the path a prefix. */
    static boolean covers(String pattern, ImageName image) {
        String[] hostAndPath = scope(pattern).split("/", 2);
        String host =
                Stream.of(hostAndPath[0].split("\\*", -1)).map(Pattern::quote).collect(joining("[^./:]*"));
        return image.repository()
                .matches(host + "/" + Pattern.quote(hostAndPath.length > 1 ? hostAndPath[1] : "") + ".*");
    }

    private static Cri.Login login(JsonNode entry) throws IOException {
        var login = Cri.Login.newBuilder()
                .setUsername(entry.path("username").asString(""))
                .setPassword(entry.path("password").asString(""))
                .setIdentityToken(entry.path("identitytoken").asString(""))
                .setRegistryToken(entry.path("registrytoken").asString(""));
        String both = entry.path("auth").asString("");
        if (!both.isEmpty()) {
            String[] parts = decode(both).split(":", 2);
            if (parts.length < 2) {
                throw new IOException("its auth field is not user:password in base64");
            }
            login.setUsername(parts[0]).setPassword(parts[1]);
        }
        return login.build();
    }

    private static String decode(String base64) {
        try {
            return new String(Base64.getMimeDecoder().decode(base64), UTF_8);
        } catch (IllegalArgumentException _) {
            return "";
        }
    }
}
