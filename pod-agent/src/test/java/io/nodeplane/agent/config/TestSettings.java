package io.nodeplane.agent.config;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Settings for unit tests, from the fields of a config. */
public final class TestSettings {
    private TestSettings() {}

    /** The fields are in YAML's flow style, without the braces. */
    public static AgentSettings of(String fields) {
        try {
            Path file = Files.createTempFile("config", ".yaml");
            try {
                Files.writeString(
                        file,
                        "{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, " + fields + "}");
                return AgentSettings.read(AgentFlags.of("node-a", file.toString()), _ -> {});
            } finally {
                Files.delete(file);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
