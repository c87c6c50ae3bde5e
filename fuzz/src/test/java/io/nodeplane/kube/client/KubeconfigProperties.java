package io.nodeplane.kube.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

public final class KubeconfigProperties {
    private KubeconfigProperties() {}

    /** Without its user, who could name a program to run. */
    public static void read(Path file) throws IOException {
        assertThat(new Kubeconfig(file, Optional.empty()).server().url().getScheme())
                .startsWithIgnoringCase("http");
    }
}
