package io.nodeplane.daemon.api;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.nodeplane.document.Pem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.spec.InvalidKeySpecException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import org.jspecify.annotations.Nullable;

/** The client certificate and its key, as their files have them now. */
final class ClientKeys {

    private record Source(@Nullable String inline, @Nullable String file) {}

    private final Source keySource;
    private final Source certificateSource;
    private final Optional<Path> replacement;

    ClientKeys(Config config, Optional<Path> replacement) {
        this.keySource = new Source(config.getClientKeyData(), config.getClientKeyFile());
        this.certificateSource = new Source(config.getClientCertData(), config.getClientCertFile());
        this.replacement = replacement;
    }

    /** Both together. Empty if there are none. */
    Optional<String> pem() throws IOException {
        if (replacement.filter(Files::exists).isPresent()) {
            return Optional.of(Files.readString(replacement.get(), ISO_8859_1));
        }
        Optional<String> key = read(keySource.inline(), keySource.file());
        Optional<String> certificate = read(certificateSource.inline(), certificateSource.file());
        return key.map(text -> text.equals(certificate.orElse("")) ? text : certificate.orElse("") + "\n" + text);
    }

    /** fabric8 reads only a file's first PEM block, and takes every PKCS #8 key for RSA. */
    static KeyManager @Nullable [] managers(Optional<String> pem) throws GeneralSecurityException {
        if (pem.isEmpty()) {
            return null;
        }
        String key = Pem.keyBlock(pem.get())
                .orElseThrow(() -> new GeneralSecurityException("the client key holds no unencrypted private key"));
        Config parts = Config.empty();
        parts.setClientKeyData(base64(key));
        parts.setClientCertData(base64(String.join("\n", Pem.certificateBlocks(pem.get()))));
        if (parts.getClientCertData().isEmpty()) {
            throw new GeneralSecurityException("the client certificate is missing");
        }
        for (String algorithm : List.of("RSA", "EC")) {
            parts.setClientKeyAlgo(algorithm);
            try {
                return SSLUtils.keyManagers(parts);
            } catch (IOException | InvalidKeySpecException _) {
                // It is of the other algorithm, or of neither.
            }
        }
        throw new GeneralSecurityException("the client key is neither RSA nor ECDSA");
    }

    /** What a kubeconfig gives either inline or as a file. */
    static Optional<String> read(@Nullable String inline, @Nullable String file) throws IOException {
        if (inline != null && !inline.isEmpty()) {
            return Optional.of(
                    inline.contains("-----BEGIN")
                            ? inline
                            : new String(Base64.getMimeDecoder().decode(inline), ISO_8859_1));
        }
        if (file != null && !Files.isRegularFile(Path.of(file))) {
            throw new IOException("cannot read " + file + "; check the path and the mounts");
        }
        return file == null ? Optional.empty() : Optional.of(Files.readString(Path.of(file), ISO_8859_1));
    }

    private static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(ISO_8859_1));
    }
}
