package io.nodeplane.agent.config;

import static java.util.stream.Collectors.toMap;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import io.nodeplane.document.GoDuration;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads the files that {@code --image-credential-provider-config} names. */
final class CredentialProviderConfig {
    private static final String KIND = "CredentialProviderConfig";
    private static final String VERSIONS = "/v1(beta1|alpha1)?";

    private CredentialProviderConfig() {}

    static final class Entry {
        public String name = "";
        public String apiVersion = "";
        public List<String> matchImages = List.of();
        public @Nullable GoDuration defaultCacheDuration;
        public List<String> args = List.of();
        public List<Variable> env = List.of();
        public @Nullable Token tokenAttributes;
    }

    static final class Variable {
        public String name = "";
        public String value = "";
    }

    static final class Token {
        public String serviceAccountTokenAudience = "";
        public String cacheType = "";
        public boolean requireServiceAccount;
        public List<String> requiredServiceAccountAnnotationKeys = List.of();
        public List<String> optionalServiceAccountAnnotationKeys = List.of();
    }

    /** The path is a file or a folder of them, or empty for none. */
    static List<CredentialProvider> read(String path, String programFolder) throws IOException {
        if (path.isEmpty()) {
            return List.of();
        }
        if (programFolder.isEmpty()) {
            throw new IOException("--image-credential-provider-config needs --image-credential-provider-bin-dir");
        }
        List<CredentialProvider> providers = new ArrayList<>();
        for (Path file : filesIn(Path.of(path))) {
            Document document = YamlFile.readOne(file);
            document.require(document.text("kind").equals(KIND), "kind", "must be " + KIND);
            boolean known = document.text("apiVersion").matches("kubelet\\.config\\.k8s\\.io" + VERSIONS);
            document.require(known, "apiVersion", "must be kubelet.config.k8s.io/v1");
            for (Document entry : document.items("providers")) {
                providers.add(provider(entry, Path.of(programFolder).toAbsolutePath()));
            }
        }
        if (providers.isEmpty()) {
            throw new IOException("--image-credential-provider-config: " + path + " names no provider");
        }
        return providers;
    }

    private static List<Path> filesIn(Path path) throws IOException {
        return Files.isDirectory(path)
                ? Directories.list(path).stream()
                        .filter(file -> Files.isRegularFile(file)
                                && Directories.nameOf(file).matches(".*\\.(json|ya?ml)"))
                        .toList()
                : List.of(path);
    }

    private static CredentialProvider provider(Document document, Path folder) throws DocumentException {
        Entry entry = document.bind(Entry.class);
        document.require(entry.name.matches("[^/\\s\\x00]+"), "name", "must be the name of a file");
        Path program = folder.resolve(entry.name);
        boolean runnable = Files.isRegularFile(program) && Files.isExecutable(program);
        document.require(runnable, "name", "there is no program " + program);
        boolean known = entry.apiVersion.matches("credentialprovider\\.kubelet\\.k8s\\.io" + VERSIONS);
        document.require(known, "apiVersion", "must be credentialprovider.kubelet.k8s.io/v1");
        document.require(!entry.matchImages.isEmpty(), "matchImages", "needs at least one pattern");
        GoDuration lifetime = entry.defaultCacheDuration;
        if (lifetime == null || lifetime.value().isNegative()) {
            throw document.problem("defaultCacheDuration", "must be a duration such as 12h, or 0s for no cache");
        }
        return new CredentialProvider(
                program,
                entry.args,
                entry.env.stream()
                        .collect(toMap(variable -> variable.name, variable -> variable.value, (_, last) -> last)),
                entry.apiVersion,
                entry.matchImages,
                lifetime.value(),
                entry.tokenAttributes == null ? Optional.empty() : Optional.of(token(document, entry.tokenAttributes)));
    }

    private static CredentialProvider.TokenAttributes token(Document document, Token token) throws DocumentException {
        document.require(
                !token.serviceAccountTokenAudience.isEmpty(),
                "tokenAttributes.serviceAccountTokenAudience",
                "is missing");
        document.require(
                token.cacheType.matches("Token|ServiceAccount"),
                "tokenAttributes.cacheType",
                "must be Token or ServiceAccount");
        return new CredentialProvider.TokenAttributes(
                token.serviceAccountTokenAudience,
                token.cacheType.equals("Token"),
                token.requireServiceAccount,
                token.requiredServiceAccountAnnotationKeys,
                token.optionalServiceAccountAnnotationKeys);
    }
}
